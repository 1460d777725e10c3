"""What the retrievers of one sweep share: the questions, the documents and the runs so far."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from graphrag.io.sweeps import renumbered
from graphrag.model import EvidencePath, LocatedQuote, Query
from graphrag.profiles.collection import Collection
from graphrag.profiles.labels import DocumentFinder, own_documents
from graphrag.profiles.protocol import Note, Retriever, Run
from graphrag.profiles.responses import ResponseStore

FUSION_DEPTH = 100
"""How many hits a fusion takes from each member, unless top-k is more."""
_MANY = 0.1  # of the queries
# A small sweep looks past top-k, so that the page can say where a lost document went.
_SPARE_DEPTH = 50
_SPARE_HITS = 400_000  # of all profiles and queries
_FEWEST_PROFILES = 16  # that a sweep counts as, since a query's paths cost much the same for one


@dataclass
class Task:
    queries: list[Query]
    evidence: dict[str, list[LocatedQuote]]
    collection: Collection | None
    top_k: int
    max_tokens: int | None
    baseline: Retriever
    retrievers: list[Retriever]
    """All that will be asked, the members of fusions included."""
    store: ResponseStore | None = None
    scheduler: str | None = None
    is_whole: bool = True
    """False where the queries are a few of a set, and so may well have no results or labels."""
    runs: dict[str, Run] = field(default_factory=dict)
    paths: list[EvidencePath] = field(default_factory=list)

    def is_fused(self, retriever: Retriever) -> bool:
        return retriever.name in self._fused

    @property
    def least_depth(self) -> int:
        """Top-k, and one to spare where a query may lose its own document."""
        return self.top_k + bool(self._own_documents)

    @property
    def fusion_depth(self) -> int:
        return max(self.least_depth, FUSION_DEPTH)

    def depth(self, retriever: Retriever) -> int:
        """How many hits to take from a retriever for which more cost next to nothing."""
        rankings = max(len(self.retrievers), _FEWEST_PROFILES) * len(self.queries)
        spare = min(_SPARE_HITS // rankings, _SPARE_DEPTH)
        return max(self.fusion_depth if self.is_fused(retriever) else self.least_depth, spare)

    def known_depth(self, retriever: Retriever) -> int:
        """How many ranks are right for every query."""
        if self.max_tokens or retriever.is_live:
            return self.top_k
        return self.depth(retriever) - bool(self._own_documents)

    def without_own_documents(self, run: Run) -> Run:
        """As in BEIR, a query that is itself in the corpus does not retrieve itself."""
        if not self._own_documents:
            return run
        own = pl.col("query").replace_strict(self._own_documents, default=None)
        return run._replace(
            hits=renumbered(run.hits.filter(own.ne_missing(pl.col("document")))),
            for_fusion=run.for_fusion and self.without_own_documents(run.for_fusion),
        )

    def shortfalls(self, hits: pl.DataFrame) -> list[Note]:
        """Where a run has too few hits, which makes its rivals look better."""
        lengths, count = hits["query"].unique_counts().to_numpy(), len(self.queries)
        deepest = int(lengths.max(initial=0))
        reach = min(self.top_k, len(self.collection.index)) if self.collection else self.top_k
        notes = []
        if empty := count - len(lengths):
            text = f"no results for {{amount}} of {count} queries, which stay counted"
            notes.append(Note(text, empty))
        if self.max_tokens:  # which fewer hits may well fill
            return notes
        if 0 < deepest < reach:
            text = f"shallower than top-k {self.top_k}, with at most {{amount}} hits a query"
            notes.append(Note(text, deepest))
        elif (short := int((lengths < reach).sum())) >= _MANY * count:
            text = f"shallower than top-k {self.top_k} for {{amount}} of {count} queries"
            notes.append(Note(text, short))
        return notes

    @cached_property
    def finder(self) -> DocumentFinder:
        return DocumentFinder(self.queries, self.collection)

    @cached_property
    def _own_documents(self) -> dict[int, str]:
        return own_documents(self.queries, self.collection) if self.collection else {}

    @cached_property
    def _fused(self) -> set[str]:
        return {member.name for retriever in self.retrievers for member in retriever.members}
