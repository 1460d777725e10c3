"""The inverted index: for each term, its passages, its BM25 weight in them, and where it stands."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import (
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
from graphrag.index.languages import ENGLISH, term_maker
from graphrag.index.passages import TITLE
from graphrag.index.pieces import CASELESS, NUMBER, STOP
from graphrag.index.words import Words
from graphrag.workers import in_threads

K1, B = 1.5, 0.75
FULL_WEIGHT = 0xFFFF

# An occurrence is sorted as one integer: its term, passage, position and segment, in that order.
_TERM_SHIFT, _PASSAGE_SHIFT, _POSITION_SHIFT = 39, 22, 6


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


class Counts(NamedTuple):
    """One batch's postings, which have no weights yet."""

    terms: Keys
    sizes: Ints
    occurrences: Ints
    passages: Unsigned
    counts: Unsigned
    segments: Ints
    positions: Unsigned
    lengths: Ints
    """Each passage's number of terms."""
    title_lengths: Ints
    """And of distinct terms in its title."""
    words: list[tuple[Keys, Keys]]
    """For each language, the forms of the words that it has here, and their terms."""


def length_norm(lengths: Ints | Floats) -> Floats:
    """What BM25 adds to a term's frequency to divide it by (Robertson and Zaragoza, 2009)."""
    return K1 * (1 - B + B * lengths * len(lengths) / max(lengths.sum(), 1))


def count_batches(
    batches: list[Batch], words: Words, languages: Sequence[str], passage_languages: Ints
) -> list[Counts]:
    """Empties `batches` on the way, so that their memory serves the postings."""
    waiting = dict(enumerate(batches))
    batches.clear()
    stems: list[dict[int, int]] = [{0: 0} for _ in languages]

    def stem(forms: Keys, language: int) -> Keys:
        wanted, known = forms.tolist(), stems[language]
        new = [form for form in wanted if form not in known]
        terms = map(term_maker(languages[language]), map(words.forms.__getitem__, new))
        known.update(zip(new, terms, strict=True))
        return np.fromiter(map(known.__getitem__, wanted), np.uint64, len(wanted))

    def count(number: int) -> Counts:
        batch = waiting.pop(number)
        tokens = batch.tokens
        spoken = passage_languages[batch.first + tokens.texts // FIELDS]
        both_forms = np.append(tokens.pieces["form"], tokens.pieces["extra"])
        forms, form_of = np.unique(both_forms, return_inverse=True)
        form_of = form_of.reshape(2, -1)[:, tokens.kinds]
        # Each piece's two forms, as places in a table of the terms by language and form.
        present = np.flatnonzero(np.bincount(spoken))
        cells = form_of + np.searchsorted(present, spoken) * len(forms)
        is_english = np.array([language == ENGLISH for language in languages])[spoken]
        counts = forms[form_of] != 0
        counts[0] &= ~(is_english & (tokens.flags & STOP != 0))
        used, is_word = np.zeros((2, len(present), len(forms)), bool)
        used.ravel()[cells[counts]] = True
        is_word.ravel()[cells[0, counts[0] & (tokens.flags & (CASELESS | NUMBER) == 0)]] = True
        table = np.zeros(used.shape, np.uint64)
        for row, language in enumerate(present.tolist()):
            table[row, used[row]] = stem(forms[used[row]], language)
        terms = distinct(table[used])
        numbers = np.where(counts, lookup(terms, table.ravel())[cells], -1)
        found = [(forms[held], own[held]) for own, held in zip(table, is_word, strict=True)]
        return _invert(batch, terms, numbers, found)

    return list(in_threads(count, list(waiting), "Counting terms"))


def _invert(batch: Batch, terms: Keys, numbers: Ints, words: list[tuple[Keys, Keys]]) -> Counts:
    """`numbers` has two rows: each piece's term and its extra one, or -1."""
    passages = batch.tokens.texts.astype(np.int64) // FIELDS
    places = batch.positions.astype(np.int64) << _POSITION_SHIFT | batch.segments
    packed = (numbers << _TERM_SHIFT | (passages << _PASSAGE_SHIFT | places))[numbers >= 0]
    packed = distinct(packed)
    heads = firsts(packed >> _PASSAGE_SHIFT)
    passage = (packed[heads] & (1 << _TERM_SHIFT) - 1) >> _PASSAGE_SHIFT
    segments = np.bitwise_or.reduceat(1 << (packed & (1 << _POSITION_SHIFT) - 1), heads)
    return Counts(
        terms=terms,
        sizes=np.bincount(packed[heads] >> _TERM_SHIFT, minlength=len(terms)),
        occurrences=np.bincount(packed >> _TERM_SHIFT, minlength=len(terms)),
        passages=(batch.first + passage).astype(np.uint32),
        counts=np.diff(heads, append=len(packed)).astype(np.uint16),
        segments=segments,
        positions=(packed >> _POSITION_SHIFT & LAST_POSITION).astype(np.uint16),
        lengths=np.bincount(passages[numbers[0] >= 0], minlength=len(batch)),
        title_lengths=np.bincount(passage[segments & 1 << TITLE != 0], None, len(batch)),
        words=words,
    )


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
