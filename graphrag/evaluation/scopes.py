"""Which queries each scope holds, and sums over them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.verdicts import OVERALL
from graphrag.model import Query


class Scopes:
    """`overall`, then the clusters and then the tags, each in order of name."""

    def __init__(self, queries: Sequence[Query]) -> None:
        members = defaultdict(list)
        for number, query in enumerate(queries):
            clusters = [f"cluster:{query.cluster}"] if query.cluster else []
            for scope in [OVERALL, *clusters, *(f"tag:{tag}" for tag in query.tags)]:
                members[scope].append(number)
        self.names = sorted(members, key=lambda scope: (scope != OVERALL, scope))
        self.members = [np.array(members[scope]) for scope in self.names]
        self.sizes = np.array([len(held) for held in self.members])
        self.is_labelled = np.array([bool(query.relevant) for query in queries])
        self._queries, self._starts = (
            np.concatenate(self.members),
            np.cumsum(self.sizes) - self.sizes,
        )
        self.labelled = self.sum(self.is_labelled).astype(int)

    def sum(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Sum the last axis, which runs over queries, for each scope."""
        return np.add.reduceat(values[..., self._queries], self._starts, axis=-1, dtype=np.float64)

    def mean(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.sum(values) / self.sizes

    def labelled_mean(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.sum(values * self.is_labelled) / np.maximum(self.labelled, 1)
