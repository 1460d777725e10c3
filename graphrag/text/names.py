"""Entity names: spotting likely ones in text, and finding every mention of the known ones.

A name's key is a hash of its pieces, so case, accents and punctuation make no difference, while
the order and the boundaries of its words do.
"""

from typing import NamedTuple

import numpy as np

from graphrag.arrays import (
    Bools,
    Ints,
    Keys,
    Records,
    distinct,
    offsets,
    pack_pairs,
    ranges,
    unpack_pairs,
)
from graphrag.jit import Array, helper, kernel
from graphrag.text.tokens import Tokens
from graphrag.text.words import (
    AFTER_PAUSE,
    CAPITAL,
    CASELESS,
    CLOSES,
    COMPOUND,
    JOINER,
    LETTER,
    LITERAL,
    NUMBER,
    OPENS,
    OPENS_SENTENCE,
    STOP,
)

# How likely it is that some words are meant as the name that they spell, from 0 to 1.
SURE = 1.0
"""Written with capitals, or as an identifier."""
UNCASED_PHRASE, UNCASED_WORD = 0.9, 0.6
"""A known name, in a text or a script that has no capitals."""
PARTLY_CAPITALISED = 0.8
LOWER_CASE_PHRASE, LOWER_CASE_WORD = 0.4, 0.2
CAPITAL_BY_PLACE = 0.3
"""A word that opens a sentence, or a whole heading. The rest of the corpus decides if it is one."""
INSIDE_NAME, INSIDE_LONGER_FORM = 0.5, 0.9
"""The factors for "Paris" in "Paris, Texas", and for "Harald III" in "King Harald III"."""


LONGEST_NAME = 40  # pieces
POWERS = np.cumprod(np.full(LONGEST_NAME, 0x9E3779B97F4A7C15, np.uint64))
"""A name's key is the sum of its pieces' keys, each times the power for its place."""
NAME_MATCH = np.dtype(
    [
        ("text", "i4"),
        ("name", "i4"),
        ("certainty", "f8"),  # that the words are meant as that name
        ("start", "i4"),  # in the `Tokens`
        ("length", "i4"),
    ]
)


class Spans(NamedTuple):
    """Runs of pieces in a `Tokens`."""

    starts: Ints
    lengths: Ints

    def where(self, chosen: Bools | Ints) -> "Spans":
        return Spans(self.starts[chosen], self.lengths[chosen])


class Lexicon(NamedTuple):
    """The known names. A name's number is its position in `keys`."""

    keys: Keys
    prefixes: Keys
    """The keys of every name's leading pieces, which tell a search when to give up."""
    buckets: Ints
    """Where the prefixes start in each of many equal parts of the range of keys."""
    prefix_names: Ints
    """For each prefix, the name that it is the whole of, or -1."""
    given: Bools
    """Which names are titles or were given, rather than spotted in text."""


def spot_names(tokens: Tokens) -> Spans:
    """What looks like a name: runs of capitals, with and without joiners, and identifiers."""
    flags = tokens.flags
    capital, unbroken = flags & CAPITAL != 0, flags & AFTER_PAUSE == 0
    inside = flags & COMPOUND != 0
    capital &= (flags & STOP == 0) | (np.roll(capital, 1) & unbroken)  # none starts with "The"
    joiner = (flags & JOINER != 0) & unbroken
    leads_on = np.roll(capital & unbroken, -1)
    joiner &= leads_on | np.roll(joiner & leads_on, -1)
    joiner &= np.roll(capital, 1) | np.roll(joiner & np.roll(capital, 1), 1)
    identifiers = _runs(inside | np.roll(inside, -1), inside)
    runs = [
        _runs(capital, unbroken),
        _runs(capital | joiner, unbroken),
        identifiers.where(flags[identifiers.starts] & NUMBER == 0),  # not "15th" or "v3"
    ]
    spans = Spans(*unpack_pairs(distinct(np.concatenate([pack_pairs(*run) for run in runs]))))
    whole_words = ~inside[spans.starts] & ~np.append(inside, False)[spans.starts + spans.lengths]
    telling = (spans.lengths > 1) | (flags[spans.starts] & (OPENS_SENTENCE | LETTER) == 0)
    return spans.where(whole_words & telling & nameable(tokens, spans))


def _runs(member: Bools, attached: Bools) -> Spans:
    continues = member & attached & np.roll(member, 1)
    starts = np.flatnonzero(member & ~continues)
    return Spans(starts, np.flatnonzero(member & ~np.roll(continues, -1)) + 1 - starts)


def nameable(tokens: Tokens, spans: Spans) -> Bools:
    """Which spans can be names: neither too long, nor a lone function word."""
    lone_stop = (spans.lengths == 1) & (np.append(tokens.flags, 0)[spans.starts] & STOP != 0)
    return (spans.lengths > 0) & (spans.lengths <= LONGEST_NAME) & ~lone_stop


def name_keys(tokens: Tokens, spans: Spans) -> tuple[Keys, Keys]:
    """Each span's key, and the keys of all the spans' leading pieces."""
    at = ranges(*spans)
    bounds = offsets(spans.lengths)
    place = at - np.repeat(spans.starts, spans.lengths)
    total = np.zeros(len(at) + 1, np.uint64)
    np.cumsum(tokens.keys(at) * POWERS[place], out=total[1:])
    leading = total[1:] - np.repeat(total[bounds[:-1]], spans.lengths)
    return leading[bounds[1:] - 1], distinct(leading)


def find_names(tokens: Tokens, lexicon: Lexicon) -> Records:
    """A `NAME_MATCH` for each place where a known name occurs, the longest first at each start."""
    matches = np.empty(len(tokens.kinds) + LONGEST_NAME, NAME_MATCH)
    while (count := _match_names(tokens, lexicon, matches)) < 0:
        matches = np.empty(2 * len(matches), NAME_MATCH)
    return matches[:count]


@kernel
def _match_names(tokens: Array, lexicon: Array, matches: Array) -> int:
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
        _judge(tokens.flags, lexicon.given, matches[before:count], is_cased)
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
def _judge(flags: Array, given: Array, matches: Array, is_cased: bool) -> None:
    """Judge one text's matches by how each is written, and by whether it is in a longer name."""
    given_end = any_end = 0  # how far the likely names so far reach
    for at in range(len(matches)):
        match = matches[at]
        end, is_given = match.start + match.length, given[match.name]
        written = match.certainty = _as_written(flags, match.start, end, is_given, is_cased)
        if end <= any_end:
            is_whole = is_given and match.length > 1 and end > given_end
            match.certainty *= INSIDE_LONGER_FORM if is_whole else INSIDE_NAME
        if written >= LOWER_CASE_PHRASE:
            any_end = max(any_end, end)
        if is_given and written >= UNCASED_WORD:
            given_end = max(given_end, end)


@helper
def _as_written(flags: Array, start: int, end: int, is_given: bool, is_cased: bool) -> float:
    """A given name came with a document. A cased text has a capital inside some sentence."""
    first, last, several, capitals = flags[start], flags[end - 1], end - start > 1, 0
    for at in range(start, end):
        capitals += flags[at] & CAPITAL != 0
    by_place = first & (OPENS_SENTENCE | CAPITAL | LITERAL) == OPENS_SENTENCE | CAPITAL
    ends_sentence = end == len(flags) or flags[end] & OPENS_SENTENCE != 0
    if by_place and not is_given and (ends_sentence or not several):
        return CAPITAL_BY_PLACE
    # "orders-db" and "short-lived" look alike, unless one is known to be a name.
    if capitals > several or (several and last & COMPOUND and (is_given or last & NUMBER)):
        return SURE
    if last & CASELESS:
        return UNCASED_PHRASE if several else LOWER_CASE_WORD
    if capitals and not last & STOP and (is_given or first & (CAPITAL | LITERAL)):
        return PARTLY_CAPITALISED
    if is_given and not is_cased:
        return UNCASED_PHRASE if several else UNCASED_WORD
    return LOWER_CASE_PHRASE if several else LOWER_CASE_WORD
