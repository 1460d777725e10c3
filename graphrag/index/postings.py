"""The inverted index: for each term, its passages, its BM25 weight in them, and where it stands.

Each batch of passages is counted and inverted by itself, and the batches are then merged.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from graphrag.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    Unsigned,
    distinct,
    firsts,
    lookup,
    offsets,
    ranges,
)
from graphrag.index.batches import FIELDS, LAST_POSITION, Batch
from graphrag.parallel import in_threads
from graphrag.text.languages import ENGLISH, term_maker
from graphrag.text.passages import CONTEXT, TITLE
from graphrag.text.words import CASELESS, NUMBER, STOP, Words

# An occurrence is sorted as one integer: its term, passage, position and segment, in that order.
_TERM_SHIFT, _PASSAGE_SHIFT, _POSITION_SHIFT = 39, 22, 6


class Counts(NamedTuple):
    """One batch's postings, which have no weights yet."""

    terms: Keys
    sizes: Ints
    occurrences: Ints
    """Each term's number of postings, and of positions."""
    passages: Unsigned
    counts: Unsigned
    segments: Ints
    positions: Unsigned
    lengths: Ints
    """Each passage's number of terms."""
    title_lengths: Ints
    """And of distinct terms in its title."""
    words: tuple[Keys, Keys]
    """The forms of its words, and their terms."""


class _Stems(dict[int, int]):
    """From the hash of a form to its term in one language."""

    def __init__(self, words: Words, language: str) -> None:
        self._forms, self._make_terms = words.forms, term_maker(language)

    def of(self, forms: Keys) -> Keys:
        once, inverse = np.unique(forms, return_inverse=True)
        new = list(filterfalse(self.__contains__, once.tolist()))
        self.update(zip(new, self._make_terms(map(self._forms.__getitem__, new)), strict=True))
        return np.fromiter(map(self.__getitem__, once.tolist()), np.uint64, len(once))[inverse]


def count_batches(
    batches: list[Batch], words: Words, languages: Sequence[str], passage_languages: Ints
) -> list[Counts]:
    """Empties `batches` on the way, so that their memory serves the postings."""
    waiting = dict(enumerate(batches))
    batches.clear()
    stems = [_Stems(words, language) for language in languages]
    is_english = np.array([language == ENGLISH for language in languages])

    def count(number: int) -> Counts:
        batch = waiting.pop(number)
        present, spoken = np.unique(
            passage_languages[batch.first : batch.first + len(batch)], return_inverse=True
        )
        return _count(batch, [stems[at] for at in present], is_english[present], spoken)

    return list(in_threads(count, list(waiting), "Counting terms"))


def _count(batch: Batch, stems: list[_Stems], is_english: Bools, spoken: Ints) -> Counts:
    """`spoken` gives each passage's language, as a position in `stems`."""
    tokens, pieces = batch.tokens, batch.tokens.pieces
    passages = tokens.texts // FIELDS
    is_stop_word = is_english[spoken][passages] & (tokens.flags & STOP != 0)

    # Terms are made once for each cell of a table by language and distinct piece.
    cells = (spoken * len(pieces))[passages] + tokens.kinds
    has_own, has_extra = np.zeros((2, len(stems), len(pieces)), bool)
    has_own.ravel()[cells[~is_stop_word]] = has_extra.ravel()[cells] = True
    has_own &= pieces["form"] != 0
    has_extra &= pieces["extra"] != 0
    own, extra = np.zeros((2, len(stems), len(pieces)), np.uint64)
    for row, language in enumerate(stems):
        own[row, has_own[row]] = language.of(pieces["form"][has_own[row]])
        extra[row, has_extra[row]] = language.of(pieces["extra"][has_extra[row]])
    terms = distinct(np.append(own[has_own], extra[has_extra]))
    own_terms, extra_terms = (lookup(terms, table.ravel())[cells] for table in (own, extra))
    own_terms[is_stop_word] = -1

    is_word = has_own & (pieces["flags"] & (CASELESS | NUMBER) == 0)
    forms = np.broadcast_to(pieces["form"], own.shape)[is_word]
    _, first = np.unique(forms ^ own[is_word], return_index=True)
    return _invert(batch, terms, own_terms, extra_terms, (forms[first], own[is_word][first]))


def _invert(batch: Batch, terms: Keys, own: Ints, extra: Ints, words: tuple[Keys, Keys]) -> Counts:
    """`own` and `extra` have each piece's two terms, as positions in `terms`, or -1."""
    passages = batch.tokens.texts.astype(np.int64) // FIELDS
    places = passages << _PASSAGE_SHIFT | batch.positions.astype(np.int64) << _POSITION_SHIFT
    places |= batch.segments
    packed = distinct(np.concatenate([(n << _TERM_SHIFT | places)[n >= 0] for n in (own, extra)]))
    heads = firsts(packed >> _PASSAGE_SHIFT)
    holders = (packed[heads] & (1 << _TERM_SHIFT) - 1) >> _PASSAGE_SHIFT
    segments = np.bitwise_or.reduceat(1 << (packed & (1 << _POSITION_SHIFT) - 1), heads)
    return Counts(
        terms=terms,
        sizes=np.bincount(packed[heads] >> _TERM_SHIFT, minlength=len(terms)),
        occurrences=np.bincount(packed >> _TERM_SHIFT, minlength=len(terms)),
        passages=(batch.first + holders).astype(np.uint32),
        counts=np.diff(heads, append=len(packed)).astype(np.uint16),
        segments=segments,
        positions=(packed >> _POSITION_SHIFT & LAST_POSITION).astype(np.uint16),
        lengths=np.bincount(passages[own >= 0], minlength=len(batch)),
        title_lengths=np.bincount(holders[segments & 1 << TITLE != 0], minlength=len(batch)),
        words=words,
    )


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

    def are_neighbours(self, first: int, second: int) -> bool:
        """Whether the second term stands right after the first anywhere."""
        places = []
        for term in first, second:
            low, high = self.starts[term : term + 2]
            bounds = self.position_starts[low : high + 1]
            passages = self.passages[low:high].repeat(np.diff(bounds)).astype(np.int64)
            places.append(passages << 32 | self.positions[bounds[0] : bounds[-1]])
        return bool(len(np.intersect1d(places[0] + 1, places[1], assume_unique=True)))

    def is_in_title(self, term: int) -> bool:
        """Whether any title or heading has the term."""
        segments = self.segments[self.starts[term] : self.starts[term + 1]]
        return bool((segments & (1 << TITLE | 1 << CONTEXT)).any())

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
