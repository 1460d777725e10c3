"""The inverted index: for each term, its passages, its BM25 weight in them, and where it stands."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Bools, Floats, Ints, Keys, Unsigned, distinct, lookup, offsets, ranges
from graphrag.index.counting import Counts

K1, B = 1.5, 0.75
FULL_WEIGHT = 0xFFFF


class Postings(NamedTuple):
    """A row for each term and passage that holds it, by term and then by passage."""

    terms: Keys
    starts: Ints
    """Where each term's rows start, and the last one's end."""
    passages: Unsigned
    weights: Unsigned
    """BM25's term-frequency factor, as a share of `FULL_WEIGHT`."""
    segments: Ints
    """A bit for each segment that holds the term."""
    position_starts: Unsigned
    """Where each row's positions start, and the last one's end."""
    positions: Unsigned
    """The places where the term stands in the passage, ascending."""
    document_frequencies: Ints

    def within(self, term: int, first: int, stop: int) -> range:
        """The term's rows in the passages from `first` up to `stop`."""
        passages, (low, high) = self.passages.data, self.starts.data[term : term + 2]
        low = bisect_left(passages, first, low, high)
        return range(low, bisect_left(passages, stop, low, high))

    def holds(self, terms: Ints, first: Ints, stop: Ints) -> Bools:
        """Whether each term is in any passage from `first` up to `stop`, by bisection."""
        low, high = self.starts[terms], self.starts[terms + 1]
        end, passages = high, self.passages
        for _ in range(int(np.max(high - low, initial=0)).bit_length()):
            middle = (low + high) >> 1
            below = (low < high) & (passages[np.minimum(middle, end - 1)] < first)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return (low < end) & (passages[np.minimum(low, end - 1)] < stop)


def length_norm(lengths: Ints | Floats) -> Floats:
    """What BM25 adds to a term's frequency to divide it by (Robertson and Zaragoza, 2009)."""
    return K1 * (1 - B + B * lengths * len(lengths) / max(lengths.sum(), 1))


def build_postings(counted: list[Counts], owners: Ints) -> Postings:
    """Merge the batches' postings, and empty `counted` on the way."""
    terms = distinct(np.concatenate([counts.terms for counts in counted]))
    numbers = [lookup(terms, counts.terms) for counts in counted]
    sizes, occurrences = np.zeros((2, len(terms)), np.int64)
    for counts, number in zip(counted, numbers, strict=True):
        sizes[number] += counts.sizes
        occurrences[number] += counts.occurrences
    norms = length_norm(np.concatenate([counts.lengths for counts in counted]))

    starts, first_positions = offsets(sizes), offsets(occurrences)
    passages, position_starts = np.empty(starts[-1], np.uint32), np.zeros(starts[-1] + 1, np.uint32)
    weights, segments = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int64)
    positions = np.empty(first_positions[-1], np.uint16)
    next_row, next_position = starts[:-1].copy(), first_positions[:-1].copy()
    for number in numbers:
        own = counted.pop(0)
        rows = ranges(next_row[number], own.sizes)
        passages[rows], segments[rows] = own.passages, own.segments
        weights[rows] = np.ceil(own.counts / (own.counts + norms[own.passages]) * FULL_WEIGHT)
        position_starts[1:][rows] = own.counts
        positions[ranges(next_position[number], own.occurrences)] = own.positions
        next_row[number] += own.sizes
        next_position[number] += own.occurrences
    position_starts.cumsum(out=position_starts)

    documents = owners[passages]
    is_new = documents != np.roll(documents, 1)
    is_new[starts[:-1]] = True
    frequencies = np.add.reduceat(is_new, starts[:-1], dtype=np.int32)
    return Postings(
        terms, starts, passages, weights, segments, position_starts, positions, frequencies
    )
