"""The passage of a given document that best matches a question, whoever retrieved the document."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Floats, Ints, offsets, ranges
from graphrag.index.postings import FULL_WEIGHT
from graphrag.index.tables import Tables
from graphrag.model import AskedTerm
from graphrag.text.passages import TEXT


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
