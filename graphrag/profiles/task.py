"""What the retrievers of one sweep share: the questions, the documents and each other's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphrag.model import Evidence, EvidencePath, Query
from graphrag.profiles.collection import Collection
from graphrag.profiles.labels import PageFinder, own_documents
from graphrag.profiles.protocol import Note, Ranking, Retriever
from graphrag.profiles.result_store import ResultStore

FULL_DEPTH = 100
"""How many hits a fusion takes from each member, unless top-k is more."""
_NO_POSITION = -2  # equal to no hit, and to no padding either
_MANY = 0.1  # of the queries
# A small sweep looks past top-k, so that the page can say where a lost document went.
_SPARE_DEPTH = 50
_SPARE_HITS = 400_000  # of all profiles and queries
_FEWEST_PROFILES = 16  # that a sweep counts as, since a query's paths cost much the same for one


@dataclass(frozen=True)
class Results:
    """A retriever's hits, by query and rank."""

    documents: NDArray[np.int32]
    """Positions in `Task.ids`; -1 pads a short row."""
    scores: NDArray[np.float64]
    evidence: Evidence | None = None
    notes: Sequence[Note] = ()

    @classmethod
    def of_rows(cls, lengths: NDArray[np.int64], documents: ArrayLike, scores: ArrayLike) -> Self:
        """From the hits of all queries end to end, and how many each query has."""
        held = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        results = cls(np.full(held.shape, -1, np.int32), np.zeros(held.shape))
        results.documents[held], results.scores[held] = documents, scores
        return results

    def first(self, depth: int) -> Self:
        """Cut, or padded, to this many ranks."""

        def fitted(hits: NDArray[Any], none: int) -> NDArray[Any]:
            if (short := depth - hits.shape[1]) > 0:
                return np.insert(hits, [hits.shape[1]] * short, none, axis=1)
            return np.ascontiguousarray(hits[:, :depth])

        return self._mapped(fitted)

    def without(self, is_dropped: NDArray[np.bool_]) -> Self:
        """The later hits of each query move up."""
        is_kept = ~is_dropped
        is_filled = np.arange(is_kept.shape[1]) < is_kept.sum(axis=1, keepdims=True)

        def closed_up(hits: NDArray[Any], none: int) -> NDArray[Any]:
            moved = np.full_like(hits, none)
            moved[is_filled] = hits[is_kept]
            return moved

        return self._mapped(closed_up)

    def _mapped(self, change: Callable[[NDArray[Any], int], NDArray[Any]]) -> Self:
        """`change` takes each array by query and rank, and what stands in it for no hit."""
        old = self.evidence
        evidence = old and Evidence(
            change(old.parts, 0), change(old.baseline_parts, 0), change(old.paths, -1)
        )
        documents, scores = change(self.documents, -1), change(self.scores, 0)
        return replace(self, documents=documents, scores=scores, evidence=evidence)


@dataclass
class Task:
    queries: list[Query]
    collection: Collection | None
    top_k: int
    baseline: Retriever
    retrievers: list[Retriever]
    """All that will be asked, so that those of one kind can share their work."""
    store: ResultStore | None = None
    scheduler: str | None = None
    is_whole: bool = True
    """False where the queries are a few of a set, and so may well have no results or labels."""
    ids: dict[str, int] = field(default_factory=dict)
    """Every document that has been retrieved so far, with its position."""
    paths: list[EvidencePath] = field(default_factory=list)
    _results: dict[str, Results] = field(default_factory=dict)

    def results(self, retriever: Retriever) -> Results:
        """The retriever is asked once, however many fusions need it."""
        if retriever.name not in self._results:
            self.deliver(retriever, retriever.retrieve(self))
        return self._results[retriever.name]

    def deliver(self, retriever: Retriever, results: Results) -> None:
        """As in BEIR, a query that is itself in the corpus does not retrieve itself."""
        if self._own_documents:
            own = np.full((len(self.queries), 1), _NO_POSITION)
            own[list(self._own_documents), 0] = self.positions(list(self._own_documents.values()))
            results = results.without(results.documents == own)
        self._results[retriever.name] = results

    def depth(self, retriever: Retriever) -> int:
        """How many hits are wanted of it."""
        rankings = max(len(self.retrievers), _FEWEST_PROFILES) * len(self.queries)
        spare = min(_SPARE_HITS // rankings, _SPARE_DEPTH)
        least = max(self.top_k + bool(self._own_documents), spare)
        return max(least, FULL_DEPTH) if retriever.name in self._fused else least

    def sure_depth(self, retriever: Retriever) -> int:
        """How many ranks are right for every query, though one may have lost its own document."""
        return self.depth(retriever) - bool(self._own_documents)

    def positions(self, ids: Sequence[str]) -> list[int]:
        return [self.ids.setdefault(id_, len(self.ids)) for id_ in ids]

    def tabulate(self, rankings: Sequence[Ranking]) -> Results:
        return Results.of_rows(
            np.array([len(ranking) for ranking in rankings]),
            self.positions([id_ for ranking in rankings for id_, _ in ranking]),
            [score for ranking in rankings for _, score in ranking],
        )

    def noting_gaps(self, results: Results, *others: Note) -> Results:
        """Note where another retriever's results fall short, which makes its rivals look better."""
        lengths = (results.documents >= 0).sum(axis=1)
        empty, deepest = int((lengths == 0).sum()), int(lengths.max())
        reach = min(self.top_k, len(self.collection.index)) if self.collection else self.top_k
        notes = []
        if empty:
            text = f"no results for {{amount}} of {len(lengths)} queries, which stay counted"
            notes.append(Note(text, empty))
        if 0 < deepest < reach:
            text = f"shallower than top-k {self.top_k}, with at most {{amount}} hits a query"
            notes.append(Note(text, deepest))
        elif (short := int((lengths < reach).sum()) - empty) >= _MANY * len(lengths):
            text = f"shallower than top-k {self.top_k} for {{amount}} of {len(lengths)} queries"
            notes.append(Note(text, short))
        return replace(results, notes=[*notes, *others])

    @cached_property
    def pages(self) -> PageFinder:
        corpus = self.collection
        return PageFinder(self.queries, lambda id_: bool(corpus and corpus.holds([id_])))

    @cached_property
    def _own_documents(self) -> dict[int, str]:
        return own_documents(self.queries, self.collection) if self.collection else {}

    @cached_property
    def _fused(self) -> set[str]:
        return {member.name for retriever in self.retrievers for member in retriever.members}
