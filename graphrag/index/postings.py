"""The inverted index: for each term, its passages, its BM25 weight in them, and where it stands."""

from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    Records,
    distinct,
    firsts,
    lookup,
    offsets,
    ranges,
)
from graphrag.index.passages import Batch
from graphrag.workers import in_threads

K1, B = 1.5, 0.75
FULL_WEIGHT = 0xFFFF

POSTING = np.dtype(
    [
        ("passage", "i4"),
        ("weight", "u2"),  # BM25's term-frequency factor, as a share of FULL_WEIGHT
        ("followers", "u2"),  # the `follower_bit` of each term that comes next: a hint of phrases
        ("segments", "i8"),
    ]
)


class Postings(NamedTuple):
    terms: Keys
    starts: Ints
    """Where each term's rows start, and the last one's end."""
    rows: Records

    def holds(self, terms: Ints, first: Ints, stop: Ints) -> Bools:
        """Whether each term is in any passage from `first` up to `stop`, by bisection."""
        low, high = self.starts[terms], self.starts[terms + 1]
        end, passages = high, self.rows["passage"]
        for _ in range(int(np.max(high - low, initial=0)).bit_length()):
            middle = (low + high) >> 1
            below = (low < high) & (passages[np.minimum(middle, end - 1)] < first)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return (low < end) & (passages[np.minimum(low, end - 1)] < stop)


class _Counts(NamedTuple):
    """One batch's postings, with term frequencies in place of weights."""

    terms: Keys
    sizes: Ints
    rows: Records
    lengths: Floats


def follower_bit(terms: Keys) -> Ints:
    return (terms >> 60).astype(np.int64)


def build_postings(batches: list[Batch]) -> Postings:
    """Empties `batches` on the way, so that their memory serves the postings."""
    waiting = dict(enumerate(batches))
    batches.clear()
    counted = list(in_threads(lambda at: _count(waiting.pop(at)), list(waiting), "Counting terms"))
    terms = distinct(np.concatenate([counts.terms for counts in counted]))
    numbers = [lookup(terms, counts.terms) for counts in counted]
    sizes = np.zeros(len(terms), np.int64)
    for counts, number in zip(counted, numbers, strict=True):
        sizes[number] += counts.sizes
    lengths = np.concatenate([counts.lengths for counts in counted])
    damping = K1 * (1 - B + B * lengths * len(lengths) / max(lengths.sum(), 1))

    starts = offsets(sizes)
    rows, filled = np.empty(starts[-1], POSTING), starts[:-1].copy()
    for number in numbers:
        _, batch_sizes, batch_rows, _ = counted.pop(0)  # frees each batch as it goes
        frequency = batch_rows["weight"]
        share = frequency / (frequency + damping[batch_rows["passage"]])
        batch_rows["weight"] = np.ceil(share * FULL_WEIGHT)
        rows.put(ranges(filled[number], batch_sizes), batch_rows)
        filled[number] += batch_sizes
    return Postings(terms, starts, rows)


def _count(batch: Batch) -> _Counts:
    """Pack each occurrence into one integer, sort those, and merge the runs."""
    tokens = batch.tokens
    terms = distinct(tokens.terms[tokens.terms != 0])
    main, extra = lookup(terms, tokens.terms.ravel()).reshape(-1, 2).T
    places = (tokens.texts >> 1).astype(np.int64) << 10 | batch.segments.astype(np.int64) << 4
    at, extra_at = (np.flatnonzero((column >= 0)[tokens.kinds]) for column in (main, extra))
    kinds = tokens.kinds[at]
    followers = np.roll(follower_bit(tokens.terms[:, 0])[kinds], -1)
    followers *= np.diff(tokens.texts[at], append=-1) == 0
    packed = np.concatenate(
        [
            main[kinds] << 36 | places[at] | followers,
            extra[tokens.kinds[extra_at]] << 36 | places[extra_at],
        ]
    )
    packed.sort()
    heads = firsts(packed >> 10)
    rows = np.empty(len(heads), POSTING)
    rows["passage"] = (packed[heads] >> 10 & (1 << 26) - 1) + batch.first
    rows["weight"] = np.minimum(np.diff(heads, append=len(packed)), FULL_WEIGHT)
    rows["followers"] = np.bitwise_or.reduceat(1 << (packed & 15), heads)
    rows["segments"] = np.bitwise_or.reduceat(1 << (packed >> 4 & 63), heads)
    sizes = np.bincount(packed[heads] >> 36, minlength=len(terms))
    lengths = np.bincount(tokens.texts[at] >> 1, minlength=len(batch))
    return _Counts(terms, sizes, rows, lengths.astype(np.float64))
