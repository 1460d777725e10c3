"""Looking for a question's terms in given documents, whoever retrieved them.

The share of its terms that the hits hold is a measure that needs no labels. The passage that best
matches them is what a view shows of a document.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Bools, Floats, Ints, offsets, pack_pairs, ranges, unpack_pairs
from graphrag.index.corpus import Tables
from graphrag.index.postings import FULL_WEIGHT
from graphrag.model import AskedTerm
from graphrag.search.expansion import Term
from graphrag.search.questions import Analyser
from graphrag.text.passages import TEXT

_BLOCK_HITS = 1_000_000  # that are looked up at once, which bounds the memory


def asked_terms(analyser: Analyser, texts: Sequence[str]) -> list[list[AskedTerm]]:
    """The terms of each question, those that no document has included."""
    return [list(map(_as_kept, terms)) for terms in analyser.read(texts)[1]]


def _as_kept(term: Term) -> AskedTerm:
    variants = tuple((variant.term, variant.weight) for variant in term.expansion.variants)
    return AskedTerm(term.word, float(term.idf), variants, term.is_extra)


class QuestionTerms:
    """Some questions' terms, to be looked for in documents. A word counts in its first reading."""

    def __init__(self, tables: Tables, asked: Sequence[Sequence[AskedTerm]]) -> None:
        self._tables = tables
        read = [[term for term in terms if not term.is_extra] for terms in asked]
        self._terms = [term for terms in read for term in terms]
        self._starts = offsets(np.array(list(map(len, read)), np.int64))
        variants = [term.variants for term in self._terms]
        self._variant_starts = offsets(np.array(list(map(len, variants)), np.int64))
        self._variants = np.array([term for own in variants for term, _ in own], np.int64)

    def words(self) -> list[str]:
        """The word that each term came from."""
        return [term.word for term in self._terms]

    def held(self, questions: Ints, documents: Ints) -> Bools:
        """For each pair, a row that says which of the question's terms the document holds."""
        counts = np.diff(self._starts)
        terms = ranges(self._starts[questions], counts[questions])
        widths = np.diff(self._variant_starts)[terms]
        variants = self._variants[ranges(self._variant_starts[terms], widths)]
        bounds = self._tables.contents.passage_ranges(documents)
        first, stop = (bound.repeat(counts[questions]).repeat(widths) for bound in bounds)
        found = offsets(self._tables.postings.holds(variants, first, stop))
        held = np.arange(counts.max(initial=0)) < counts[questions, None]
        held[held.copy()] = np.diff(found[offsets(widths)]) > 0
        return held

    def covered(self, documents: Ints) -> Floats:
        """The share of each question's terms that its hits hold together.

        `documents` is by profile, question and rank, with -1 for no hit.
        """
        questions, counts = np.arange(documents.shape[1]), np.zeros(documents.shape[:2])
        for block in np.array_split(questions, documents.size // _BLOCK_HITS + 1):
            pairs = pack_pairs(block[:, None], documents[:, block] + 1)
            pairs, inverse = np.unique(pairs, return_inverse=True)
            asked, numbers = unpack_pairs(pairs)
            held = np.packbits(self.held(asked, numbers - 1), axis=1)
            together = np.bitwise_or.reduce(held[inverse.transpose(2, 0, 1)])
            counts[:, block] = np.bitwise_count(together).sum(axis=-1)
        return counts / np.maximum(np.diff(self._starts), 1)


def best_passages(
    tables: Tables, terms: Sequence[Sequence[AskedTerm]], questions: Ints, documents: Ints
) -> Ints:
    """For pairs of a question and a document, the first passage with the best BM25 score."""
    best, stops = tables.contents.passage_ranges(documents)
    open_pairs = np.flatnonzero(stops - best > 1)
    if not len(open_pairs):
        return best
    open_pairs = open_pairs[np.argsort(questions[open_pairs], kind="stable")]
    counts = (stops - best)[open_pairs]
    candidates = ranges(best[open_pairs], counts)
    scores = _bm25(tables, terms, questions[open_pairs].repeat(counts), candidates)
    starts = offsets(counts)[:-1]
    leaders = np.flatnonzero(scores == np.maximum.reduceat(scores, starts).repeat(counts))
    best[open_pairs] = candidates[leaders[np.searchsorted(leaders, starts)]]
    return best


def best_sentence(tables: Tables, terms: Sequence[AskedTerm], passage: int) -> int:
    """The first of the passage's sentences in which the terms have the largest summed idf."""
    postings, idfs = tables.postings, Counter[int]()
    for term in terms:
        held = 0
        for number, _ in term.variants:
            for row in postings.within(number, passage, passage + 1):
                held |= int(postings.segments[row]) >> TEXT
        idfs.update({at: term.idf for at in range(held.bit_length()) if held >> at & 1})
    return max(sorted(idfs), key=idfs.__getitem__, default=0)


def _bm25(
    tables: Tables, terms: Sequence[Sequence[AskedTerm]], questions: Ints, passages: Ints
) -> Floats:
    """The score of each passage for the question beside it. The questions are in order."""
    bounds = np.searchsorted(questions, np.arange(len(terms) + 1))
    askers = defaultdict(list)
    for question in np.unique(questions).tolist():
        for term in terms[question]:
            askers[term.variants].append((question, term.idf))
    postings, scores = tables.postings, np.zeros(len(passages))
    for variants, uses in askers.items():
        asking, idfs = map(np.array, zip(*uses, strict=True))
        sizes = bounds[asking + 1] - bounds[asking]
        slots = ranges(bounds[asking], sizes)
        wanted, weights = passages[slots].astype(np.uint32), np.zeros(len(slots))
        for number, weight in variants:
            first, stop = postings.starts[number : number + 2]
            nearest = first + np.searchsorted(postings.passages[first : stop - 1], wanted)
            held = (postings.passages[nearest] == wanted) * postings.weights[nearest]
            weights = np.maximum(weights, weight * held / FULL_WEIGHT)
        np.add.at(scores, slots, idfs.repeat(sizes) * weights)
    return scores
