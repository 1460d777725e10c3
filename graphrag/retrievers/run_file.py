"""Another retriever's finished results, as a profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Self

from graphrag.errors import InputError
from graphrag.formats.trec import escape, resolve, unescape
from graphrag.hashing import hash_value
from graphrag.model import RUN_FILE
from graphrag.retrievers.labels import CHUNK_MARK
from graphrag.retrievers.protocol import Note, Ranking, Retriever

if TYPE_CHECKING:
    import polars as pl

    from graphrag.retrievers.task import Results, Task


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
        ids = self._hits.select("label", "id").group_by("label").all()
        return hash_value(dict(zip(ids["label"], ids["id"].list.join("\n"), strict=True)))

    def former_fingerprint(self) -> str:
        return hash_value({label: dict(hits) for label, hits in self._rankings(None).items()})

    def retrieve(self, task: Task) -> Results:
        labels, depth = {query.label for query in task.queries}, task.depth(self)
        has_chunks = self._hits["id"].str.contains(CHUNK_MARK, literal=True).any()
        given = {
            resolve(label, labels): hits
            for label, hits in self._rankings(None if has_chunks else depth).items()
        }
        # A mix-up of files must not pass for a bad retriever.
        if task.is_whole and self.path and labels.isdisjoint(given):
            raise InputError(
                f"{self.path} shares no query with the query set: it has labels like "
                f'"{next(iter(given), "")}", and the set has "{task.queries[0].label}"; '
                "run it on these queries"
            )

        @cache
        def unescaped(id_: str) -> str:
            """An id stays as it is written if it is known only in that form."""
            plain, pages = unescape(id_), task.pages
            return id_ if pages.knows(pages[id_]) and not pages.knows(pages[plain]) else plain

        if self._hits["id"].str.contains("%", literal=True).any():
            given = {label: [(unescaped(i), s) for i, s in hits] for label, hits in given.items()}
        rankings = [given.get(query.label, []) for query in task.queries]
        if has_chunks:
            rankings = [task.pages.roll_up(ranking, depth) for ranking in rankings]
        return task.tabulate(rankings, task.gaps(rankings) + self._notes)

    def _rankings(self, depth: int | None) -> dict[str, Ranking]:
        """By label. A file may hold far more hits than count, so only `depth` become objects."""
        from graphrag.index.arrays import offsets, ranges

        lengths, labels = self._hits["label"].rle().struct.unnest().get_columns()
        sizes = lengths.cast(int).to_numpy()
        kept = sizes if depth is None else sizes.clip(max=depth)
        hits = self._hits[ranges(offsets(sizes)[:-1], kept)]
        pairs = list(zip(hits["id"].to_list(), hits["score"].to_list(), strict=True))
        bounds = pairwise(offsets(kept).tolist())
        return {
            label: pairs[start:stop] for label, (start, stop) in zip(labels, bounds, strict=True)
        }
