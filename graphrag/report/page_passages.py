"""The text that the page shows of each document in a pool. A passage is stored once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from graphrag.model import Sweep
from graphrag.report.page_hits import Pools

if TYPE_CHECKING:
    from graphrag.search.index import Index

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
        self.titles = [sweep.titles.get(id_, "") for id_ in pools.ids]
        self._chosen = np.full(len(pools.documents), LEFT_OUT)
        self._wanted = np.zeros(0, np.int64)
        self._words: list[list[str]] = [[] for _ in sweep.queries]
        if index is None:
            return
        from graphrag.search.terms import best_passages  # only a corpus needs an index

        corpus, terms = index.tables, sweep.terms
        self._words = [[term.word for term in own if term.idf] for own in terms]

        entries = pools.by_importance()[:MOST_ENTRIES]
        documents, inverse = np.unique(pools.documents[entries], return_inverse=True)
        numbers = corpus.find([pools.ids[at] for at in documents.tolist()])
        untitled = (documents >= len(sweep.titles)) & (numbers >= 0)
        for at, title in zip(
            documents[untitled].tolist(), corpus.titles.take(numbers[untitled]), strict=True
        ):
            self.titles[at] = title
        numbers = numbers[inverse]
        self._chosen[entries[numbers < 0]] = NOT_IN_CORPUS
        entries, numbers = entries[numbers >= 0], numbers[numbers >= 0]
        first, stop = corpus.contents.passage_ranges(numbers)
        fits = np.cumsum(np.where(stop - first > 1, stop - first, 0)) <= MOST_CANDIDATES
        best = best_passages(corpus, terms, pools.queries[entries[fits]], numbers[fits])
        self._chosen[entries[fits]] = best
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
