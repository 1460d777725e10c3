"""A batch of texts as one stream of pieces. Documents, names and questions all go through it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from graphrag.index import pieces
from graphrag.index.arrays import Bools, Ints, Keys, offsets, ranges
from graphrag.index.pieces import AFTER_PAUSE, CAPITAL, OPENS_SENTENCE, PIECE, STOP
from graphrag.index.words import Words

_ISOLATED = frozenset('\n()[]{}<>"`*=|;')
"""Marks that are in no word. Setting them apart leaves far fewer distinct chunks to analyse."""


@dataclass(frozen=True)
class Tokens:
    """The pieces of some texts in reading order, punctuation left out."""

    starts: Ints
    """Where each text's pieces start, and the last one's end."""
    texts: Ints
    """The text that each piece is in."""
    flags: Ints
    kinds: Ints
    """For each piece, its row in the three tables below, which are the fields of `PIECE`."""
    keys: Keys
    forms: Keys
    extras: Keys


@dataclass(frozen=True)
class Places:
    """Where each piece of a `Tokens` stands in its text, in characters."""

    starts: Ints
    ends: Ints
    sentence_starts: Ints
    """The end of the last full stop or line break before it."""


def tokenize(texts: Sequence[str], words: Words) -> tuple[Tokens, Places]:
    """Split the texts at spaces. Each distinct chunk is analysed once, by `words`."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    joined = "\n".join(["", *texts])
    for mark in _ISOLATED:
        joined = joined.replace(mark, f" {mark} ")
    chunks = joined.split(" ")
    stream = np.fromiter(map(numbers.__getitem__, chunks), np.int32, len(chunks))
    analysed = list(map(words.__getitem__, numbers))
    table = np.frombuffer(b"".join(analysed), PIECE)
    sizes = np.fromiter(map(len, analysed), np.int64, len(analysed)) // PIECE.itemsize
    first_rows, lengths = offsets(sizes), sizes[stream]
    kinds = ranges(first_rows[stream], lengths)

    # A space comes before each chunk but the first, and an isolated mark has two that were added.
    isolated = np.fromiter(map(_ISOLATED.__contains__, numbers), np.int8, len(numbers))[stream]
    spaces = np.arange(len(stream)) - 2 * np.cumsum(isolated) + isolated
    ends = np.cumsum(table["advance"][kinds]) + np.repeat(spaces, lengths)
    flags = table["flags"][kinds]
    at = np.flatnonzero(flags & pieces.MARK == 0)
    last_break = np.maximum.accumulate(ends * (flags & (pieces.FULL_STOP | pieces.LINE_BREAK) != 0))
    text_starts = 1 + offsets(np.array([len(text) + 1 for text in texts], np.int64))
    kinds, ends = kinds[at], ends[at]
    starts = np.searchsorted(ends, text_starts, side="right")
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(starts))
    origins = text_starts[owners]

    flags = _with_boundaries(flags, at, starts)
    flags[_stop_words_in_names(flags, owners, len(texts))] &= ~STOP
    columns = (table[field].copy() for field in ("key", "form", "extra"))
    return (
        Tokens(starts, owners, flags.astype(np.int16), kinds.astype(np.int32), *columns),
        Places(ends - table["width"][kinds] - origins, ends - origins, last_break[at] - origins),
    )


def _with_boundaries(flags: Ints, at: Ints, starts: Ints) -> Ints:
    """The flags of the words `at`, with what the marks before each one tell."""
    marks = np.flatnonzero(flags & pieces.MARK)
    next_word = marks - np.arange(len(marks))
    kinds = flags[marks]
    pauses, full_stops, lines = (
        np.bincount(next_word[kinds & kind != 0], minlength=len(at) + 1)
        for kind in (pieces.PAUSE, pieces.FULL_STOP, pieces.LINE_BREAK)
    )
    full_stops[starts] = 1
    flags = flags[at]
    # A lone line break before a lower-case word only wraps the sentence.
    is_wrap = (lines[:-1] == 1) & (flags & (CAPITAL | pieces.CASELESS | pieces.NUMBER) == 0)
    opens = (full_stops[:-1] > 0) | ((lines[:-1] > 0) & ~(is_wrap & (pauses[:-1] == 0)))
    return flags | opens * OPENS_SENTENCE | (opens | (pauses[:-1] > 0)) * AFTER_PAUSE


def _stop_words_in_names(flags: Ints, owners: Ints, texts: int) -> Bools:
    """The stop words that count: as in "vitamin A", "songs by The Who", or the title "It"."""
    stop, capital = flags & STOP != 0, flags & CAPITAL != 0
    only_stop_words = np.bincount(owners[~stop], minlength=texts) == 0
    telling = stop & capital & (flags & (AFTER_PAUSE | pieces.PRONOUN) == 0)
    run = np.cumsum(~capital | (flags & AFTER_PAUSE != 0))  # of capitalised words
    has_other_word = np.bincount(run[capital & ~stop], minlength=len(run) + 1) > 0
    telling &= ~has_other_word[run] | (flags & pieces.LETTER != 0)
    return telling | only_stop_words[owners]
