"""Entity names: spotting likely ones in text, and finding every mention of the known ones.

A name's key is a hash of its pieces, so case, accents and punctuation make no difference, while
the order and the boundaries of its words do.
"""

from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    distinct,
    lookup,
    offsets,
    pack_pairs,
    ranges,
    unpack_pairs,
)
from graphrag.index.certainty import judge_mentions
from graphrag.index.pieces import (
    AFTER_PAUSE,
    CAPITAL,
    CLOSES,
    COMPOUND,
    JOINER,
    LETTER,
    NUMBER,
    OPENS,
    OPENS_SENTENCE,
    STOP,
)
from graphrag.index.tokens import Tokens

LONGEST_NAME = 40  # pieces
_POWERS = np.cumprod(np.full(LONGEST_NAME, 0x9E3779B97F4A7C15, np.uint64))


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
    prefix_names: Ints
    """For each prefix, the name that it is the whole of, or -1."""
    claimed: Bools
    """Which names are titles or were given, rather than spotted in text."""


class Matches(NamedTuple):
    """The places where known names occur, in reading order."""

    spans: Spans
    names: Ints
    certainty: Floats
    """How likely it is that the words are meant as that name."""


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
    np.cumsum(tokens.keys[tokens.kinds[at]] * _POWERS[place], out=total[1:])
    leading = total[1:] - np.repeat(total[bounds[:-1]], spans.lengths)
    return leading[bounds[1:] - 1], distinct(leading)


def find_names(tokens: Tokens, lexicon: Lexicon) -> Matches:
    """Grow a span from each piece for as long as some name begins that way."""
    flags, ends_text = tokens.flags, np.zeros(len(tokens.flags) + 1, bool)
    ends_text[tokens.starts] = True
    prefixes = lookup(lexicon.prefixes, tokens.keys * _POWERS[0])[tokens.kinds]
    starts = np.flatnonzero((prefixes >= 0) & (tokens.flags & OPENS != 0))
    prefixes, keys = prefixes[starts], tokens.keys[tokens.kinds]
    found = []
    for length in range(1, LONGEST_NAME + 1):
        names = lexicon.prefix_names[prefixes]
        whole = (names >= 0) & (flags[starts + length - 1] & CLOSES != 0)
        if length == 1:
            whole &= flags[starts] & STOP == 0  # "It" is not "IT"
        found.append((starts[whole], np.full(np.count_nonzero(whole), length), names[whole]))
        room = ~ends_text[starts + length]
        if length == LONGEST_NAME or not room.any():
            break
        starts = starts[room]
        longer = lexicon.prefixes[prefixes[room]] + keys[starts + length] * _POWERS[length]
        prefixes = lookup(lexicon.prefixes, longer)
        starts, prefixes = starts[prefixes >= 0], prefixes[prefixes >= 0]

    starts, lengths, names = (np.concatenate(column[::-1]) for column in zip(*found, strict=True))
    order = np.argsort(starts, kind="stable")  # longest first at each start
    spans = Spans(starts[order], lengths[order])
    return Matches(
        spans, names[order], judge_mentions(tokens, *spans, lexicon.claimed[names[order]])
    )
