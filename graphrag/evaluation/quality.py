"""Quality for each ranking and query, as trec_eval computes it. A query with no hits scores 0."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.scopes import Table
from graphrag.model import Query

Hits = NDArray[np.int32]
"""Positions in a list of ids, by profile, query and rank; -1 where there is no hit."""


def rounded(values: Table) -> Table:
    """As figures are reported, so that the last bits of a sum, or -0.0, never show as a change."""
    return values.round(6) + 0.0


def cutoffs(top_k: int) -> list[int]:
    return [top_k, *(k for k in (1, 2, 5, 10) if k < top_k)]


class Labels:
    """The grades of some queries, made ready to measure any hits against."""

    def __init__(self, queries: Sequence[Query], ids: Sequence[str], top_k: int) -> None:
        self._queries, self._top_k = queries, top_k
        self._position = {id_: at for at, id_ in enumerate(ids)}
        answers = [sorted(_answer_grades(query), reverse=True) for query in queries]
        self.wanted = np.array([len(grades) for grades in answers])
        self._ideal = np.zeros((len(queries), min(max(self.wanted.max(), 1), top_k)))
        for row, grades in zip(self._ideal, answers, strict=True):
            row[: len(grades)] = grades[: len(row)]

    def grades(self, hits: Hits) -> Table:
        """The grade of every hit; NaN where no one has judged it, or there is no hit."""
        judged = sorted(
            (self._pair(number, self._position[id_]), grade)
            for number, query in enumerate(self._queries)
            for id_, grade in query.relevant.items()
            if id_ in self._position
        )
        pairs, grades = np.array([*judged, (np.iinfo(np.int64).max, 0)]).T
        wanted = self._pair(np.arange(len(self._queries))[:, None], hits)
        at = np.searchsorted(pairs, wanted)
        return np.where(pairs[at] == wanted, grades[at], np.nan)

    def measure(self, hits: Hits) -> dict[str, Table]:
        """Each measure at each cutoff. All are 0 for a query with no relevant document."""
        grades = self.grades(hits)
        relevant = grades > 0
        gains, answered = self._once_for_alternatives(hits, np.where(relevant, grades, 0))
        first = np.where(relevant.any(axis=2), relevant.argmax(axis=2) + 1, np.inf)
        measures = {}
        for k in cutoffs(self._top_k):
            found = answered[..., :k].sum(axis=2)
            measures[f"recall@{k}"] = found / np.maximum(self.wanted, 1)
            measures[f"precision@{k}"] = relevant[..., :k].sum(axis=2) / k
            measures[f"ndcg@{k}"] = _dcg(gains[..., :k]) / self._ideal_dcg(k)
            measures[f"mrr@{k}"] = (first <= k) / first
            measures[f"all_found@{k}"] = ((found == self.wanted) & (found > 0)).astype(float)
        return measures

    def unjudged_gain(self, hits: Hits, others: Hits) -> Table:
        """The most nDCG that `hits` would gain on `others`, were their unjudged hits relevant."""
        discount = _discounts(hits.shape[-1])
        theirs = np.zeros(hits.shape)
        for rank in range(others.shape[-1]):
            theirs[hits == others[..., rank, None]] = discount[rank]
        unjudged = np.isnan(self.grades(hits)) & (hits >= 0)
        lead = (np.maximum(discount - theirs, 0) * unjudged).sum(axis=2)
        return lead * self._ideal[:, 0] / self._ideal_dcg(self._top_k)

    def _once_for_alternatives(self, hits: Hits, gains: Table) -> tuple[Table, NDArray[np.int64]]:
        """Each hit's gain, and how many answers it is the first to give."""
        answered = (gains > 0).astype(np.int64)
        for number, query in enumerate(self._queries):
            if groups := _groups(query):
                holds = np.array([np.isin(hits[:, number], self._held(ids)) for ids in groups])
                firsts = (holds & (holds.cumsum(axis=2) == 1)).sum(axis=0)
                answered[:, number] = np.where(holds.any(axis=0), firsts, answered[:, number])
        return gains * (answered > 0), answered

    def _held(self, ids: Mapping[str, int]) -> list[int]:
        return [self._position[id_] for id_ in ids if id_ in self._position]

    def _ideal_dcg(self, k: int) -> Table:
        return np.where(self.wanted > 0, _dcg(self._ideal[:, :k]), 1)

    def _pair(self, query: Any, document: Any) -> Any:
        """One number for a query and a document, which may be -1."""
        return np.int64(len(self._position) + 1) * query + document + 1


def _groups(query: Query) -> list[dict[str, int]]:
    """The relevant members of each group of alternatives, with their grades."""
    groups = (
        {id_: query.relevant[id_] for id_ in ids if query.relevant.get(id_, 0) > 0}
        for ids in query.alternatives
    )
    return [group for group in groups if group]


def _answer_grades(query: Query) -> list[int]:
    """An answer is a relevant document, or a group of alternatives."""
    groups = _groups(query)
    alone = (g for id_, g in query.relevant.items() if not any(id_ in group for group in groups))
    return [grade for grade in alone if grade > 0] + [max(group.values()) for group in groups]


def _discounts(depth: int) -> Table:
    return 1 / np.log2(np.arange(depth) + 2)


def _dcg(gains: Table) -> Table:
    """Discounted cumulative gain: the sum of each grade over log2(rank + 1)."""
    return np.asarray((gains * _discounts(gains.shape[-1])).sum(axis=-1))
