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


class GradedHits:
    """Some rankings for each query, with the grades that the queries give their hits."""

    def __init__(
        self, hits: Hits, queries: Sequence[Query], ids: Sequence[str], top_k: int
    ) -> None:
        self._hits, self._queries, self._top_k = hits, queries, top_k
        self._position = {id_: at for at, id_ in enumerate(ids)}
        self._grades = self._looked_up()
        self._is_unjudged = np.isnan(self._grades) & (hits >= 0)
        answers = [sorted(_answer_grades(query), reverse=True) for query in queries]
        self._wanted = np.array([len(grades) for grades in answers])
        self._ideal = np.zeros((len(queries), min(max(self._wanted.max(), 1), top_k)))
        for row, grades in zip(self._ideal, answers, strict=True):
            row[: len(grades)] = grades[: len(row)]

    def measures(self) -> dict[str, Table]:
        """Each measure at each cutoff. All are 0 for a query with no relevant document."""
        relevant = self._grades > 0
        answered = self._new_answers(relevant)
        gains = np.where(answered, self._grades, 0)
        first = np.where(relevant.any(axis=2), relevant.argmax(axis=2) + 1, np.inf)
        measures = {}
        for k in cutoffs(self._top_k):
            found = _count(answered[..., :k])
            measures[f"recall@{k}"] = found / np.maximum(self._wanted, 1)
            measures[f"precision@{k}"] = _count(relevant[..., :k]) / k
            measures[f"ndcg@{k}"] = _dcg(gains[..., :k]) / self._ideal_dcg(k)
            measures[f"mrr@{k}"] = (first <= k) / first
            measures[f"all_found@{k}"] = ((found == self._wanted) & (found > 0)).astype(float)
        return measures

    def judged_share(self) -> Table:
        return 1 - _count(self._is_unjudged) / np.maximum(_count(self._hits >= 0), 1)

    def unjudged_gain(self) -> Table:
        """The most nDCG that each run would gain on the first, were its unjudged hits relevant."""
        discounts, leads = _discounts(self._hits.shape[2]), np.zeros(self._hits.shape[:2])
        in_first = np.zeros(len(self._position) + 1)  # by document; the last takes "no hit"
        for number, hits in enumerate(self._hits.swapaxes(0, 1)):
            in_first[hits[0]] = discounts
            lead = np.maximum(discounts - in_first[hits], 0) * self._is_unjudged[:, number]
            leads[:, number], in_first[hits[0]] = lead.sum(axis=1), 0
        return leads * self._ideal[:, 0] / self._ideal_dcg(self._top_k)

    def _looked_up(self) -> Table:
        """The grade of every hit; NaN where no one has judged it, or there is no hit."""
        grades = np.full(self._hits.shape, np.nan)
        by_document = np.full(len(self._position) + 1, np.nan)  # the last takes "no hit"
        for number, query in enumerate(self._queries):
            if judged := self._held(query.relevant):
                by_document[list(judged)] = list(judged.values())
                grades[:, number] = by_document[self._hits[:, number]]
                by_document[list(judged)] = np.nan
        return grades

    def _new_answers(self, relevant: NDArray[np.bool_]) -> NDArray[np.int32]:
        """How many answers each hit is the first to give. Alternatives are one answer."""
        answered = relevant.astype(np.int32)
        for number, query in enumerate(self._queries):
            if groups := _groups(query):
                hits = self._hits[:, number]
                holds = np.array([np.isin(hits, list(self._held(group))) for group in groups])
                firsts = (holds & (holds.cumsum(axis=2) == 1)).sum(axis=0)
                answered[:, number] = np.where(holds.any(axis=0), firsts, answered[:, number])
        return answered

    def _held(self, grades: Mapping[str, float]) -> dict[int, float]:
        """The grades by position, for the ids that have one."""
        return {self._position[id_]: g for id_, g in grades.items() if id_ in self._position}

    def _ideal_dcg(self, k: int) -> Table:
        return np.where(self._wanted > 0, _dcg(self._ideal[:, :k]), 1)


def _groups(query: Query) -> list[dict[str, float]]:
    """The relevant members of each group of alternatives, with their grades."""
    groups = (
        {id_: query.relevant[id_] for id_ in ids if query.relevant.get(id_, 0) > 0}
        for ids in query.alternatives
    )
    return [group for group in groups if group]


def _answer_grades(query: Query) -> list[float]:
    """An answer is a relevant document, or a group of alternatives."""
    groups = _groups(query)
    grouped = {id_ for group in groups for id_ in group}
    alone = (grade for id_, grade in query.relevant.items() if id_ not in grouped)
    return [grade for grade in alone if grade > 0] + [max(group.values()) for group in groups]


def _count(by_rank: NDArray[Any]) -> NDArray[np.int32]:
    """The sum over ranks. Along so short an axis, einsum is several times as fast as `sum`."""
    return np.einsum("...r->...", by_rank, dtype=np.int32)


def _discounts(depth: int) -> Table:
    return 1 / np.log2(np.arange(depth) + 2)


def _dcg(gains: Table) -> Table:
    """Discounted cumulative gain: the sum of each grade over log2(rank + 1)."""
    return np.asarray((gains * _discounts(gains.shape[-1])).sum(axis=-1))
