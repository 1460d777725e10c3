"""Another retriever's finished results, as a profile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io.qrels import escape, resolve, unescape
from graphrag.model import RUN_FILE
from graphrag.profiles.labels import CHUNK_MARK, DocumentFinder
from graphrag.profiles.protocol import Note, Retriever, Run

if TYPE_CHECKING:
    import polars as pl

    from graphrag.profiles.task import Task


class RunFile(Retriever):
    def __init__(
        self, name: str, path: str | None, hits: pl.DataFrame, note: str | None = None
    ) -> None:
        """`hits` are as `read_run` gives them."""
        self.name, self.path, self.kind = name, path, RUN_FILE
        self.hits, self._notes = hits, [Note.plain(note)] if note else []

    @classmethod
    def of_rankings(cls, name: str, rankings: Mapping[str, Sequence[str]]) -> Self:
        """From each query's ids, by its label."""
        import polars as pl

        rows = [
            (escape(label), escape(id_), 1 / rank)
            for label, ids in rankings.items()
            for rank, id_ in enumerate(ids, 1)
        ]
        schema = {"label": pl.String, "id": pl.String, "score": pl.Float64}
        return cls(name, None, pl.DataFrame(rows, schema, orient="row"))

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """Of the order alone, so that a stage may write the same ranking with other scores."""
        ids = self.hits.select("label", "id").cast({"id": str}).group_by("label").all()
        return hash_value(dict(zip(ids["label"], ids["id"].list.join("\n"), strict=True)))

    @classmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        for retriever in retrievers:
            hits = retriever._first_hits(task)
            yield Run(hits, [*task.shortfalls(hits), *retriever._notes])

    def _first_hits(self, task: Task) -> pl.DataFrame:
        """A file may hold far more hits than count, so only the first of each query are taken."""
        import numpy as np
        import polars as pl

        from graphrag.arrays import ranges
        from graphrag.io.sweeps import as_run, renumbered

        starts, lengths = np.array(self._spans(task)).T
        lengths = lengths.clip(max=task.depth(self))
        hits = self.hits.select(pl.col("id").alias("document"), "score")[ranges(starts, lengths)]
        hits = hits.with_columns(query=np.arange(len(lengths), dtype=np.uint32).repeat(lengths))
        written = hits["document"].unique().cast(str)
        if odd := written.filter(written.str.contains_any([CHUNK_MARK, "%"])).to_list():
            plain = {id_: _unescaped(id_, task.finder) for id_ in odd}
            id_ = pl.col("document").cast(str).replace(plain)
            document = id_.replace({own: task.finder[own] for own in plain.values()})
            hits = hits.with_columns(document=document, chunk=pl.when(id_ != document).then(id_))
            hits = hits.unique(["query", "document", "chunk"], keep="first", maintain_order=True)
        return as_run(renumbered(hits))

    def _spans(self, task: Task) -> list[tuple[int, int]]:
        """For each of the task's queries, the row of its first hit and how many it has."""
        labels = {query.label for query in task.queries}
        blocks = self.hits["label"].rle().struct.unnest()
        lengths, written = blocks["len"].to_list(), blocks["value"].to_list()
        spans = zip(accumulate(lengths, initial=0), lengths, strict=False)
        given = {resolve(label, labels): span for label, span in zip(written, spans, strict=True)}
        # A mix-up of files must not pass for a bad retriever.
        if task.is_whole and self.path and labels.isdisjoint(given):
            raise InputError(
                f"{self.path} shares no query with the query set: it has labels like "
                f'"{next(iter(given), "")}", and the set has "{task.queries[0].label}"; '
                "run it on these queries"
            )
        return [given.get(query.label, (0, 0)) for query in task.queries]


def _unescaped(id_: str, finder: DocumentFinder) -> str:
    """An id stays as it is written if it is known only in that form."""
    plain = unescape(id_)
    return id_ if finder.knows(finder[id_]) and not finder.knows(finder[plain]) else plain
