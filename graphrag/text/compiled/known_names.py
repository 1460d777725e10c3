"""Finding the known names in a stream of pieces, and judging if they are meant as those names."""

import numpy as np

from graphrag.text import certainty
from graphrag.text.compiled.jit import Array, helper, kernel
from graphrag.text.names import LONGEST_NAME, POWERS
from graphrag.text.pieces import (
    CAPITAL,
    CASELESS,
    CLOSES,
    COMPOUND,
    LITERAL,
    NUMBER,
    OPENS,
    OPENS_SENTENCE,
    STOP,
)


@kernel
def match_names(tokens: Array, lexicon: Array, matches: Array) -> int:
    """Fill `matches` in reading order, the longest first. Returns -1 if they need more room."""
    count = 0
    for text in range(len(tokens.starts) - 1):
        first, stop, before = tokens.starts[text], tokens.starts[text + 1], count
        is_cased = False
        for start in range(first, stop):
            is_cased |= tokens.flags[start] & (CAPITAL | OPENS_SENTENCE) == CAPITAL
            if count + LONGEST_NAME > len(matches):
                return -1
            if tokens.flags[start] & OPENS:
                count = _match_from(tokens, lexicon, start, stop, matches, count)
        _judge(tokens.flags, lexicon.claimed, matches[before:count], is_cased)
    return count


@helper
def _match_from(
    tokens: Array, lexicon: Array, start: int, stop: int, matches: Array, count: int
) -> int:
    """Grow a span for as long as some name begins that way."""
    key, first = np.uint64(0), count
    for at in range(start, min(start + LONGEST_NAME, stop)):
        key += tokens.pieces[tokens.kinds[at]].key * POWERS[at - start]
        prefix = _find_prefix(lexicon, key)
        if prefix < 0:
            break
        name, flags = lexicon.prefix_names[prefix], tokens.flags[at]
        if name >= 0 and flags & CLOSES and not (at == start and flags & STOP):  # "It" is not "IT"
            for shorter in range(count, first, -1):
                matches[shorter] = matches[shorter - 1]
            match, count = matches[first], count + 1
            match.text, match.name = tokens.texts[start], name
            match.start, match.length = start, at + 1 - start
    return count


@helper
def _find_prefix(lexicon: Array, key: Array) -> int:
    bucket = np.int64(key >> np.uint64(32)) * (len(lexicon.buckets) - 1) >> 32
    for at in range(lexicon.buckets[bucket], lexicon.buckets[bucket + 1]):
        if lexicon.prefixes[at] == key:
            return at
    return -1


@helper
def _judge(flags: Array, claimed: Array, matches: Array, is_cased: bool) -> None:
    """Judge one text's matches by how each is written, and by whether it is in a longer name."""
    claimed_end = any_end = 0  # how far the likely names so far reach
    for at in range(len(matches)):
        match = matches[at]
        end, is_claimed = match.start + match.length, claimed[match.name]
        written = match.certainty = _as_written(flags, match.start, end, is_claimed, is_cased)
        if end <= any_end:
            is_whole = is_claimed and match.length > 1 and end > claimed_end
            match.certainty *= certainty.INSIDE_LONGER_FORM if is_whole else certainty.INSIDE_NAME
        if written >= certainty.LOWER_CASE_PHRASE:
            any_end = max(any_end, end)
        if is_claimed and written >= certainty.UNCASED_WORD:
            claimed_end = max(claimed_end, end)


@helper
def _as_written(flags: Array, start: int, end: int, is_claimed: bool, is_cased: bool) -> float:
    """A claimed name is a title or was given. A cased text has a capital inside some sentence."""
    first, last, several, capitals = flags[start], flags[end - 1], end - start > 1, 0
    for at in range(start, end):
        capitals += flags[at] & CAPITAL != 0
    by_place = first & (OPENS_SENTENCE | CAPITAL | LITERAL) == OPENS_SENTENCE | CAPITAL
    ends_sentence = end == len(flags) or flags[end] & OPENS_SENTENCE != 0
    if by_place and not is_claimed and (ends_sentence or not several):
        return certainty.CAPITAL_BY_PLACE
    # "orders-db" and "short-lived" look alike, unless one is known to be a name.
    if capitals > several or (several and last & COMPOUND and (is_claimed or last & NUMBER)):
        return certainty.SURE
    if last & CASELESS:
        return certainty.UNCASED_PHRASE if several else certainty.LOWER_CASE_WORD
    if capitals and not last & STOP and (is_claimed or first & (CAPITAL | LITERAL)):
        return certainty.PARTLY_CAPITALISED
    if is_claimed and not is_cased:
        return certainty.UNCASED_PHRASE if several else certainty.UNCASED_WORD
    return certainty.LOWER_CASE_PHRASE if several else certainty.LOWER_CASE_WORD
