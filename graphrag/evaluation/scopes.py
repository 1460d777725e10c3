"""Which queries each scope holds, and sums over them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.verdicts import OVERALL
from graphrag.model import Query

Table = NDArray[np.float64]
"""By profile, and by query or scope. NaN marks a query that has no such figure."""


class Scopes:
    """`overall`, then the clusters and then the tags, each in order of name.

    Means are over queries, as trec_eval's are. Tests are over distinct questions, since asking one
    again is no new evidence.
    """

    def __init__(self, queries: Sequence[Query]) -> None:
        asked: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, query in enumerate(queries):
            key, clusters = query.key(), [f"cluster:{query.cluster}"] if query.cluster else []
            for scope in [OVERALL, *clusters, *(f"tag:{tag}" for tag in query.tags)]:
                asked[scope][key].append(number)
        self.names = sorted(asked, key=lambda scope: (scope != OVERALL, scope))
        repeats = [list(asked[scope].values()) for scope in self.names]
        self.members = [np.array([at for same in scope for at in same]) for scope in repeats]
        self.sizes = np.array([len(held) for held in self.members])
        self.questions = np.array([len(scope) for scope in repeats])
        self._queries = np.concatenate(self.members)
        self._repeats = np.array([len(same) for scope in repeats for same in scope])

    def sum(self, values: NDArray[Any]) -> Table:
        """Sum the last axis, which runs over queries, for each scope."""
        return _sum_runs(values[..., self._queries], self.sizes)

    def mean(self, values: NDArray[Any]) -> Table:
        """The mean of the queries that have a value; NaN for a scope with none."""
        return _mean_runs(values[..., self._queries], self.sizes)

    def by_question(self, values: NDArray[Any]) -> Table:
        """The mean over each question's repeats, scope after scope, for `sum_questions`."""
        return _mean_runs(values[..., self._queries], self._repeats)

    def sum_questions(self, values: NDArray[Any]) -> Table:
        return _sum_runs(np.nan_to_num(values), self.questions)


def _sum_runs(values: NDArray[Any], lengths: NDArray[np.int64]) -> Table:
    return np.add.reduceat(values, np.cumsum(lengths) - lengths, axis=-1, dtype=np.float64)


def _mean_runs(values: NDArray[Any], lengths: NDArray[np.int64]) -> Table:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return _sum_runs(np.where(known, values, 0), lengths) / _sum_runs(known, lengths)
