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
from graphrag.text.pieces import (
    AFTER_PAUSE,
    CAPITAL,
    COMPOUND,
    JOINER,
    LETTER,
    NUMBER,
    OPENS_SENTENCE,
    STOP,
)
from graphrag.text.tokens import Tokens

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
    claimed: Bools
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
    from graphrag.text.compiled.known_names import match_names

    matches = np.empty(len(tokens.kinds) + LONGEST_NAME, NAME_MATCH)
    while (count := match_names(tokens, lexicon, matches)) < 0:
        matches = np.empty(2 * len(matches), NAME_MATCH)
    return matches[:count]
