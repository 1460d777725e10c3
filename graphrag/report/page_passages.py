"""The text that the page shows of each document in a pool. A passage is stored once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphrag.index.arrays import Ints, offsets, ranges
from graphrag.model import AskedTerm, Sweep
from graphrag.report.page_hits import Pools

if TYPE_CHECKING:
    from graphrag.index.tables import Tables
    from graphrag.retrieval.search import Index

MOST_BYTES = 7_000_000
"""Of UTF-8, before packing."""
MOST_ENTRIES = 60_000
MOST_CANDIDATES = 500_000
"""Passages that are scored, in documents that have several. These two bound the time."""
LEFT_OUT, NOT_IN_CORPUS = -1, -2


class Passages:
    """The best passage of each entry for its query, the most important entries first."""

    def __init__(self, index: Index | None, sweep: Sweep, pools: Pools) -> None:
        self._texts = None if index is None else index.tables.texts
        self.titles = sweep.titles + [""] * (len(pools.ids) - len(sweep.ids))
        self._chosen = np.full(len(pools.documents), LEFT_OUT)
        self._wanted = np.zeros(0, np.int64)
        self._words: list[list[str]] = [[] for _ in sweep.queries]
        if index is None:
            return
        corpus, terms = index.tables, sweep.terms
        self._words = [[term.word for term in own if term.idf] for own in terms]

        entries = pools.by_importance()[:MOST_ENTRIES]
        documents, inverse = np.unique(pools.documents[entries], return_inverse=True)
        numbers = corpus.find([pools.ids[at] for at in documents.tolist()])
        untitled = (documents >= len(sweep.ids)) & (numbers >= 0)
        for at, title in zip(
            documents[untitled].tolist(), corpus.titles.take(numbers[untitled]), strict=True
        ):
            self.titles[at] = title
        numbers = numbers[inverse]
        self._chosen[entries[numbers < 0]] = NOT_IN_CORPUS
        entries, numbers = entries[numbers >= 0], numbers[numbers >= 0]
        best = best_passages(corpus, terms, pools.queries[entries], numbers)
        self._chosen[entries[: len(best)]] = best
        self._wanted = best[np.sort(np.unique(best, return_index=True)[1])]

    def blocks(self, share: float) -> dict[str, Any]:
        """By name, with as many passages as fit in this share of `MOST_BYTES`."""
        kept, texts = self._wanted, []
        if self._texts is not None:
            starts = self._texts.starts
            kept = np.sort(kept[np.cumsum(starts[kept + 1] - starts[kept]) <= share * MOST_BYTES])
            texts = self._texts.join(kept, kept + 1)
        places = np.searchsorted(kept, self._chosen)
        missing = np.minimum(self._chosen, LEFT_OUT)
        return {
            "passages": texts,
            "poolPassages": np.where(np.isin(self._chosen, kept), places, missing),
            "questionWords": self._words,
        }


def best_passages(
    corpus: Tables, terms: Sequence[Sequence[AskedTerm]], queries: Ints, documents: Ints
) -> Ints:
    """For pairs of a query and a document, the passage with the best BM25 score.

    This is `Index.passage` in bulk. It stops at the pair where `MOST_CANDIDATES` runs out.
    """
    best, stops = corpus.contents.passage_ranges(documents)
    counts = np.where(stops - best > 1, stops - best, 0)
    best = best[np.cumsum(counts) <= MOST_CANDIDATES]
    open_pairs = np.flatnonzero(counts[: len(best)])
    if not len(open_pairs):
        return best
    open_pairs = open_pairs[np.argsort(queries[open_pairs], kind="stable")]
    counts = counts[open_pairs]
    candidates = ranges(best[open_pairs], counts)
    scores = _bm25(corpus, terms, queries[open_pairs].repeat(counts), candidates)
    starts = offsets(counts)[:-1]
    leaders = np.flatnonzero(scores == np.maximum.reduceat(scores, starts).repeat(counts))
    best[open_pairs] = candidates[leaders[np.searchsorted(leaders, starts)]]
    return best


def _bm25(
    corpus: Tables, terms: Sequence[Sequence[AskedTerm]], queries: Ints, passages: Ints
) -> np.ndarray:
    """The score of each passage for the query beside it. The queries are in ascending order."""
    from graphrag.index.postings import FULL_WEIGHT  # a page without a corpus needs no index

    bounds = np.searchsorted(queries, np.arange(len(terms) + 1))
    askers = defaultdict(list)
    for query in np.unique(queries).tolist():
        for term in terms[query]:
            askers[term.variants].append((query, term.idf))
    postings, scores = corpus.postings, np.zeros(len(passages))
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
