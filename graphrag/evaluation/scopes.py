"""Which queries each scope holds, and sums over them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.verdicts import CLUSTER, OVERALL, TAG
from graphrag.model import Query

Table = NDArray[np.float64]
"""By profile, and by query or scope. NaN marks a query that has no such figure."""


class Scopes:
    """`overall`, then the clusters and then the tags, each in order of name.

    Means weigh each question by how often it is asked. Tests are over distinct questions, since
    asking one again says nothing new of the next.
    """

    def __init__(self, queries: Sequence[Query], keys: Iterable[str]) -> None:
        """Queries with the same key are one question."""
        asked: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, (query, key) in enumerate(zip(queries, keys, strict=True)):
            clusters = [CLUSTER + query.cluster] if query.cluster else []
            for scope in [OVERALL, *clusters, *(TAG + tag for tag in query.tags)]:
                asked[scope][key].append(number)
        self.names = sorted(asked, key=lambda scope: (scope != OVERALL, scope))
        repeats = [list(asked[scope].values()) for scope in self.names]
        self.members = [np.array([at for same in scope for at in same]) for scope in repeats]
        self.sizes = np.array([len(held) for held in self.members])
        self.questions = np.array([len(scope) for scope in repeats])
        self._queries = np.concatenate(self.members)
        self._repeats = np.array([len(same) for scope in repeats for same in scope])
        self._counts = np.array([query.weight for query in queries])[self._queries]

    def sum(self, values: NDArray[Any]) -> Table:
        """Sum the last axis, which runs over queries, for each scope."""
        return _sum_runs(values.take(self._queries, axis=-1), self.sizes)

    def mean(self, values: NDArray[Any]) -> Table:
        """The mean of the queries that have a value; NaN for a scope with none."""
        return self._means(values, self.sizes)[0]

    def by_question(self, values: NDArray[Any]) -> Table:
        """The mean over each question's repeats, scope after scope, for `sum_questions`."""
        return self._means(values, self._repeats)[0]

    def askings(self, values: NDArray[Any]) -> Table:
        """As `by_question`: how often each question is asked in the queries that have a value."""
        return self._means(values, self._repeats)[1]

    def sum_questions(self, values: NDArray[Any]) -> Table:
        return _sum_runs(np.nan_to_num(values), self.questions)

    def per_question(self, by_scope: Table) -> Table:
        """Each scope's figure, once for each of its questions."""
        return by_scope.repeat(self.questions, axis=-1)

    def overall_mean(self, values: Table) -> Table:
        """`mean` for the first scope alone."""
        return self._means(values, self.sizes[:1])[0]

    def _means(self, values: NDArray[Any], lengths: NDArray[np.int64]) -> tuple[Table, Table]:
        rows = slice(lengths.sum())
        weights, values = self._counts[rows], values.take(self._queries[rows], axis=-1)
        if (is_unknown := np.isnan(values)).any():
            weights, values = weights * ~is_unknown, np.where(is_unknown, 0, values)
        sums, totals = _sum_runs(values * weights, lengths), _sum_runs(weights, lengths)
        with np.errstate(invalid="ignore"):
            return sums / totals, np.broadcast_to(totals, sums.shape)


def _sum_runs(values: NDArray[Any], lengths: NDArray[np.int64]) -> Table:
    return np.add.reduceat(values, np.cumsum(lengths) - lengths, axis=-1, dtype=np.float64)
