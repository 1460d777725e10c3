"""Each run against the baseline's, query by query: what moved, and why."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from graphrag.model import Evidence, Run, Sweep

REASONS = (
    "path-over-coverage",
    "coverage-over-path",
    "coverage-loss",
    "edge-shift",
    "top1-flip",
    "rank-shift",
    "stable",
)
STABLE = REASONS.index("stable")
SHIFT = np.dtype(
    [
        ("first_difference", "i4"),  # the rank, from 1; 0 where the hits are the same
        ("holds", "?", (len(REASONS),)),  # the first that holds is the primary reason
        ("deltas", "f8", (3,)),  # by part; NaN for a run file
    ]
)
Shifts = NDArray[np.void]
"""`SHIFT`s, by profile and query."""

_NOISE = 1e-6


def compare(sweep: Sweep) -> Shifts:
    return np.stack([_against(run, sweep.runs[0]) for run in sweep.runs])


def reasons_of(shift: np.void) -> list[str]:
    return list(compress(REASONS, shift["holds"]))


def _against(run: Run, baseline: Run) -> Shifts:
    differs = run.documents != baseline.documents
    shifted, rank = differs.any(axis=1), differs.argmax(axis=1)
    shifts = np.zeros(len(rank), SHIFT)
    shifts["first_difference"] = (rank + 1) * shifted
    shifts["deltas"] = np.nan
    change = np.zeros((len(rank), 3))
    if run.evidence and baseline.evidence:
        shifts["deltas"] = _mean_parts(run, run.evidence) - _mean_parts(baseline, baseline.evidence)
        at = np.arange(len(rank)), rank
        swapped = shifted & (run.documents[at] >= 0) & (baseline.documents[at] >= 0)
        change = (run.evidence.baseline_parts[at] - baseline.evidence.parts[at]) * swapped[:, None]
    edge_up, path_up, coverage_up = change.T > _NOISE
    edge_down, path_down, coverage_down = change.T < -_NOISE
    shifts["holds"] = np.column_stack(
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
    return shifts


def _mean_parts(run: Run, evidence: Evidence) -> NDArray[np.float64]:
    hits = np.maximum((run.documents >= 0).sum(axis=1, keepdims=True), 1)
    return np.asarray(evidence.parts.sum(axis=1, dtype=np.float64) / hits)
