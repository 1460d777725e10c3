"""A profile that fuses the rankings of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphrag.hashing import hash_value
from graphrag.profiles.protocol import Retriever

if TYPE_CHECKING:
    from graphrag.profiles.task import Results, Task


class Fusion(Retriever):
    def __init__(self, name: str, path: str | None, members: Sequence[Retriever]) -> None:
        self.name, self.path, self.members = name, path, tuple(members)
        self.kind = f"fusion of ({', '.join(sorted(member.kind for member in members))})"
        self.fingerprint = hash_value(sorted(member.fingerprint for member in members))
        self.fitted_on = frozenset().union(*(member.fitted_on for member in members))

    def retrieve(self, task: Task) -> Results:
        from graphrag.profiles.reciprocal_rank import fuse  # reading a profile needs no numpy

        runs = [task.results(member).documents for member in self.members]
        return fuse(runs, list(task.ids), task.depth(self))
