"""Another retriever's finished results, as a profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from graphrag.errors import InputError
from graphrag.formats.trec import resolve, unescape
from graphrag.hashing import hash_value
from graphrag.model import RUN_FILE
from graphrag.retrievers.protocol import Note, Ranking, Retriever

if TYPE_CHECKING:
    from graphrag.retrievers.task import Results, Task


class RunFile(Retriever):
    def __init__(
        self,
        name: str,
        path: str | None,
        rankings: Mapping[str, Ranking],
        notes: Sequence[str] = (),
    ) -> None:
        """`rankings` is by query label. Labels and ids are as the file writes them."""
        self.name, self.path, self.kind = name, path, RUN_FILE
        self._rankings, self._notes = rankings, notes

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """Of the order alone, so that a stage may write the same ranking with other scores."""
        return hash_value({q: [id_ for id_, _ in hits] for q, hits in self._rankings.items()})

    @cached_property
    def former_fingerprint(self) -> str:  # type: ignore[override]
        return hash_value({label: dict(hits) for label, hits in self._rankings.items()})

    def retrieve(self, task: Task) -> Results:
        labels = {query.label for query in task.queries}
        given = {resolve(label, labels): hits for label, hits in self._rankings.items()}
        if task.is_whole and labels.isdisjoint(
            given
        ):  # a mix-up, which must not pass for a bad retriever
            raise InputError(
                f"{self.path or self.name} shares no query with the query set: it has labels like "
                f'"{next(iter(given), "")}", and the set has "{task.queries[0].label}"; '
                "run it on these queries"
            )

        @cache
        def unescaped(id_: str) -> str:
            plain = unescape(id_)
            is_known = [task.pages.knows(task.pages[spelling]) for spelling in (plain, id_)]
            return id_ if is_known == [False, True] else plain

        rankings = [
            task.pages.roll_up(
                ((unescaped(id_) if "%" in id_ else id_, s) for id_, s in given.get(q.label, ())),
                task.depth(self),
            )
            for q in task.queries
        ]
        return task.tabulate(rankings, [*task.gaps(rankings), *map(Note.plain, self._notes)])
