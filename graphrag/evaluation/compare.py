"""Each run against the baseline's, query by query: what moved, and why."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.evaluation.measures import DISCOUNT, Measures, rounded
from graphrag.io.sweeps import BASELINE_PARTS
from graphrag.model import PARTS, Sweep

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
Columns = dict[str, NDArray[Any]]
"""Of the per-query table, each by profile and query."""


def shifts(sweep: Sweep, measures: Measures) -> tuple[Columns, NDArray[np.bool_]]:
    """The columns that say how far the hits moved, and which `REASONS` hold."""
    documents = sweep.by_rank("document")
    differs = drifts = documents != documents[0]
    if sweep.hits["chunk"].is_not_null().any():
        differs, drifts = (differs | found for found in _other_chunks(sweep))
    first_difference, first_drift = (
        (d.argmax(axis=2) + 1) * d.any(axis=2) for d in (differs, drifts)
    )

    is_graph = np.array([[profile.is_graph] for profile in sweep.profiles])
    change, deltas = np.zeros((len(PARTS), *documents.shape[:2])), {}
    count = np.maximum((documents >= 0).sum(axis=2), 1)
    for at, (part, under_baseline) in enumerate(zip(PARTS, BASELINE_PARTS, strict=True)):
        means = np.full(count.shape, np.nan)
        if is_graph[0, 0]:
            means = np.where(is_graph, measures.total(pl.col(part)) / count, np.nan)
            scores = sweep.by_rank(under_baseline, np.nan)
            gaps = np.take_along_axis(scores - scores[0], first_difference[..., None] - 1, axis=2)
            change[at] = gaps[..., 0] * (first_difference > 0)
        deltas[f"{part}_delta"] = rounded(means - means[0])

    edge_up, path_up, coverage_up = change > _NOISE
    edge_down, path_down, coverage_down = change < -_NOISE
    holds = [
        path_up & coverage_down,
        coverage_up & path_down,
        coverage_down,
        edge_up | edge_down,
        first_drift == 1,
        first_difference > 0,
        first_difference == 0,
    ]
    moved = (differs * ((documents >= 0).astype(np.int8) + (documents[0] >= 0))).sum(axis=2)
    columns = {"first_difference": first_difference, "first_drift": first_drift, "moved": moved}
    return columns | deltas, np.stack(holds, axis=-1)


def _other_chunks(sweep: Sweep) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Where both sides have chunks: whether they differ, and whether they don't even overlap."""
    is_chunk = pl.col("chunk").is_not_null()
    keys = sweep.by_rank(pl.col("chunk").rank("dense"))
    start, end = (sweep.by_rank(pl.when(is_chunk).then(name)) for name in ("start", "end"))
    differs = (keys != keys[0]) & (keys >= 0) & (keys[0] >= 0)
    is_apart = (start >= 0) & (start[0] >= 0) & ((end <= start[0]) | (start >= end[0]))
    return differs, differs & is_apart


def paired_hits(sweep: Sweep, hits: pl.DataFrame, identity: list[str]) -> pl.DataFrame:
    """For each profile, the hits that it or the baseline has.

    A row has the `profile`, the `query` and the columns of `identity`, which tell hits apart.
    `own` and `baseline` are its discount on each side, or 0, and `weight` is their difference: the
    gap in DCG is the sum of weight times grade.
    """
    key = ["profile", "query", *identity]
    firsts = hits.select(*key, discount=DISCOUNT).unique(key, keep="first", maintain_order=True)
    is_baseline = pl.col("profile").to_physical() == 0
    names = [profile.name for profile in sweep.profiles[1:]]
    others = pl.DataFrame({"profile": names}, {"profile": hits.schema["profile"]})
    theirs = others.join(firsts.filter(is_baseline).drop("profile"), how="cross")
    return (
        firsts.filter(~is_baseline)
        .rename({"discount": "own"})
        .join(theirs.rename({"discount": "baseline"}), key, "full", nulls_equal=True, coalesce=True)
        .with_columns(pl.col("own", "baseline").fill_null(0))
        .with_columns(weight=pl.col("own") - pl.col("baseline"))
        .sort(key)
    )
