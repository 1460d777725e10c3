"""Quality for each profile and query, as trec_eval computes it. A query with no hits scores 0."""

import numpy as np
from numpy.typing import NDArray

from graphrag.model import Sweep

Table = NDArray[np.float64]
"""By profile and query."""


def rounded(values: Table) -> Table:
    """As figures are reported, so that the last bits of a sum, or -0.0, never show as a change."""
    return values.round(6) + 0.0


def cutoffs(top_k: int) -> list[int]:
    return [top_k, *(k for k in (1, 2, 5, 10) if k < top_k)]


def grades(sweep: Sweep) -> Table:
    """The grade of every hit, by profile, query and rank; 0 where it is not relevant."""
    position = {id_: at for at, id_ in enumerate(sweep.ids)}
    judged = sorted(
        (number << 32 | position[id_] + 1, grade)
        for number, query in enumerate(sweep.queries)
        for id_, grade in query.relevant.items()
        if grade > 0 and id_ in position
    )
    keys, values = np.array([*judged, (1 << 62, 0)]).T
    hits = (
        np.arange(len(sweep.queries))[:, None] << 32
        | np.stack([r.documents for r in sweep.runs]) + 1
    )
    at = np.searchsorted(keys, hits)
    return np.where(keys[at] == hits, values[at], 0.0)


def measure(sweep: Sweep) -> dict[str, Table]:
    """Each measure at each cutoff. The values for an unlabelled query are 0, and mean nothing."""
    gains = grades(sweep)
    best = [sorted((g for g in q.relevant.values() if g > 0), reverse=True) for q in sweep.queries]
    wanted = np.array([len(ideal) for ideal in best])
    ideal = np.zeros((len(best), min(wanted.max(), sweep.top_k)))
    for row, ordered in zip(ideal, best, strict=True):
        row[: len(ordered)] = ordered[: len(row)]

    first = np.where(gains.any(axis=2), (gains > 0).argmax(axis=2) + 1, np.inf)
    measures = {}
    for k in cutoffs(sweep.top_k):
        found = np.count_nonzero(gains[..., :k], axis=2)
        measures[f"recall@{k}"] = found / np.maximum(wanted, 1)
        measures[f"precision@{k}"] = found / k
        measures[f"ndcg@{k}"] = _dcg(gains[..., :k]) / np.maximum(_dcg(ideal[:, :k]), 1e-300)
        measures[f"mrr@{k}"] = (first <= k) / first
        measures[f"all_found@{k}"] = ((found == wanted) & (wanted > 0)).astype(float)
    return measures


def _dcg(gains: Table) -> Table:
    """The sum of each grade over log2(rank + 1)."""
    return np.asarray((gains / np.log2(np.arange(gains.shape[-1]) + 2)).sum(axis=-1))
