"""Another retriever's finished results, as a profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io.qrels import escape, resolve, unescape
from graphrag.model import RUN_FILE
from graphrag.profiles.labels import CHUNK_MARK
from graphrag.profiles.protocol import Note, Retriever

if TYPE_CHECKING:
    import polars as pl

    from graphrag.profiles.task import Results, Task


class RunFile(Retriever):
    def __init__(
        self, name: str, path: str | None, hits: pl.DataFrame, note: str | None = None
    ) -> None:
        """`hits` are as `read_run` gives them."""
        self.name, self.path, self.kind = name, path, RUN_FILE
        self._hits, self._notes = hits, [Note.plain(note)] if note else []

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
        ids = self._hits.select("label", "id").cast({"id": str}).group_by("label").all()
        return hash_value(dict(zip(ids["label"], ids["id"].list.join("\n"), strict=True)))

    def former_fingerprint(self) -> str:
        rankings = self._hits.rows_by_key("label")
        return hash_value({label: dict(hits) for label, hits in rankings.items()})

    def retrieve(self, task: Task) -> Results:
        """A file may hold far more hits than count, so only the first of each query are taken."""
        import numpy as np

        from graphrag.arrays import ranges
        from graphrag.profiles.task import Results

        spans = self._spans(task)
        starts, lengths = np.array(spans).T
        lengths = lengths.clip(max=task.depth(self))
        ids, scores = self._hits.select("id", "score")[ranges(starts, lengths)]
        distinct = ids.unique(maintain_order=True)
        if distinct.cast(str).str.contains_any([CHUNK_MARK, "%"]).any():
            results = self._as_pages(task, spans)
        else:
            positions = task.positions(distinct.to_list())
            documents = ids.to_physical().replace_strict(distinct.to_physical(), positions)
            results = Results.of_rows(lengths, documents, scores)
        return task.noting_gaps(results, *self._notes)

    def _spans(self, task: Task) -> list[tuple[int, int]]:
        """For each of the task's queries, the row of its first hit and how many it has."""
        labels = {query.label for query in task.queries}
        blocks = self._hits["label"].rle().struct.unnest()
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

    def _as_pages(self, task: Task, spans: list[tuple[int, int]]) -> Results:
        """Where ids are escaped or name chunks, and so several may stand for one document."""
        hits, pages, depth = self._hits.select("id", "score"), task.pages, task.depth(self)

        @cache
        def unescaped(id_: str) -> str:
            """An id stays as it is written if it is known only in that form."""
            plain = unescape(id_)
            is_literal = plain == id_ or (pages.knows(pages[id_]) and not pages.knows(pages[plain]))
            return id_ if is_literal else plain

        rankings = (
            ((unescaped(id_), score) for id_, score in hits.slice(*span).rows()) for span in spans
        )
        return task.tabulate([pages.roll_up(ranking, depth) for ranking in rankings])
