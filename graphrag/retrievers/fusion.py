"""Reciprocal rank fusion of other profiles (Cormack, Clarke and Büttcher, 2009)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING

from graphrag.hashing import hash_value
from graphrag.retrievers.protocol import Ranking, Retriever

if TYPE_CHECKING:
    from graphrag.retrievers.task import Results, Task

RANK_CONSTANT = 60


class Fusion(Retriever):
    def __init__(self, name: str, path: str | None, members: Sequence[Retriever]) -> None:
        self.name, self.path, self.members = name, path, tuple(members)
        self.kind = f"fusion of ({', '.join(sorted(member.kind for member in members))})"
        self.fingerprint = hash_value(sorted(member.fingerprint for member in members))
        self.fitted_on = frozenset().union(*(member.fitted_on for member in members))

    def retrieve(self, task: Task) -> Results:
        runs = [task.results(member).documents.tolist() for member in self.members]
        ids, depth = list(task.ids), task.depth(self)
        return task.tabulate([_fuse(rankings, ids, depth) for rankings in zip(*runs, strict=True)])


def _fuse(rankings: Sequence[list[int]], ids: list[str], depth: int) -> Ranking:
    """A document scores the sum of 1 / (60 + rank). Ties go as in trec_eval: by id, descending."""
    terms = defaultdict(list)
    for ranking in rankings:
        for rank, position in enumerate(ranking, 1):
            if position >= 0:
                terms[position].append(1 / (RANK_CONSTANT + rank))
    best = nlargest(depth, ((math.fsum(shares), ids[at]) for at, shares in terms.items()))
    return [(id_, score) for score, id_ in best]
