"""Each run against the baseline's, query by query: what moved, and why."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.quality import rounded
from graphrag.evaluation.scopes import Table
from graphrag.model import PARTS, Run, Sweep

STABLE = "stable"
REASONS = (
    "path-over-coverage",
    "coverage-over-path",
    "coverage-loss",
    "edge-shift",
    "top1-flip",
    "rank-shift",
    STABLE,
)
"""The first that holds is the primary one."""

_NOISE = 1e-6


def shifts(sweep: Sweep) -> tuple[dict[str, NDArray[Any]], NDArray[np.bool_]]:
    """Columns of the per-query table, and which `REASONS` hold, by profile and query."""
    found = zip(*(_against(run, sweep.runs[0]) for run in sweep.runs), strict=True)
    first_difference, holds = map(np.stack, found)
    means = np.stack([_mean_parts(run) for run in sweep.runs], axis=1)
    deltas = zip(PARTS, rounded(means - means[:, :1]), strict=True)
    return {"first_difference": first_difference, **{f"{p}_delta": d for p, d in deltas}}, holds


def _against(run: Run, baseline: Run) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The first rank that differs (0 for none), and the reasons."""
    differs = run.documents != baseline.documents
    shifted, rank = differs.any(axis=1), differs.argmax(axis=1)
    change = np.zeros((len(rank), len(PARTS)))
    if run.evidence and baseline.evidence:
        at = np.arange(len(rank)), rank
        swapped = shifted & (run.documents[at] >= 0) & (baseline.documents[at] >= 0)
        change = (run.evidence.baseline_parts[at] - baseline.evidence.parts[at]) * swapped[:, None]
    edge_up, path_up, coverage_up = change.T > _NOISE
    edge_down, path_down, coverage_down = change.T < -_NOISE
    holds = np.column_stack(
        [
            path_up & coverage_down,
            coverage_up & path_down,
            coverage_down,
            edge_up | edge_down,
            differs[:, 0],
            shifted,
            ~shifted,
        ]
    )
    return (rank + 1) * shifted, holds


def _mean_parts(run: Run) -> Table:
    """By part and query; NaN for a retriever whose scores have no parts."""
    if run.evidence is None:
        return np.full((len(PARTS), len(run.documents)), np.nan)
    hits = np.maximum((run.documents >= 0).sum(axis=1), 1)
    return np.einsum("qrp->pq", run.evidence.parts, dtype=np.float64) / hits
