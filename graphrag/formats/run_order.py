"""Which hit of a run file comes first: what its scores say, or what its ranks say."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

DISTANCE_SHARE = 0.9
"""Scores are distances if this share of their changes, from one rank to the next, are rises."""


def best_first(hits: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """The hits by query and then best first, and a note if the file leaves that in doubt.

    The order is trec_eval's: by score and then by id, both descending. The rank column is the
    order instead for a query whose scores are all equal, and where scores are distances.
    """
    hits = _by_rank(hits.rechunk())
    query, rank, score = (hits[name].to_numpy() for name in ("query", "rank", "score"))

    def queries_with(steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each query, whether it has one of these steps from a hit to the next."""
        return np.bincount(query[1:][steps], minlength=query[-1] + 1) > 0

    in_a_query, to_next_rank = query[1:] == query[:-1], rank[1:] > rank[:-1]
    up, down = in_a_query & (score[1:] > score[:-1]), in_a_query & (score[1:] < score[:-1])
    rises, falls = up & to_next_rank, down & to_next_rank
    are_distances = rises.sum() > DISTANCE_SHARE * (rises | falls).sum()
    ranks_are_noise = not are_distances and (queries_with(rises) & queries_with(falls)).any()

    doubt = None
    if rises.any() and falls.any():
        label = hits["label"][int((falls if are_distances else rises).argmax())]
        followed = "scores, as in trec_eval" if ranks_are_noise else "ranks"
        doubt = (
            f'its scores both rise and fall with the rank, as for "{label}"; '
            f"hits are ordered by their {followed}"
        )
    elif (up & ~rises).any() and not (down & ~falls).any() and not are_distances:
        doubt = (
            "its scores rise from line to line, and its ranks don't tell the order; the highest "
            "score counts as the best, so if they are distances, number the ranks"
        )

    is_constant = ~queries_with(up | down)
    is_ranked = (is_constant | are_distances | queries_with(rises) & (not ranks_are_noise))[query]
    key = np.where(is_ranked, rank, -score)
    unsettled = np.flatnonzero(queries_with(in_a_query & (key[1:] <= key[:-1]))[query])
    if len(unsettled):  # few queries are, and sorting is the larger part of the work
        order = np.arange(len(hits))
        order[unsettled] = unsettled[_order(hits[unsettled], key[unsettled], is_ranked[unsettled])]
        hits = hits[order]
    return hits, doubt


def _by_rank(hits: pl.DataFrame) -> pl.DataFrame:
    """With a `query` column that numbers the labels as they first appear, and in that order."""
    label = pl.col("label")
    hits = hits.with_columns(query=label.rle_id(), rank=pl.col("rank").fill_nan(None).fill_null(0))
    if hits["query"][-1] >= hits["label"].n_unique():  # a query's lines don't stand together
        hits = hits.with_columns(query=pl.col("query").min().over(label))
    query, rank = hits["query"].to_numpy(), hits["rank"].to_numpy()
    follows = np.where(query[1:] == query[:-1], rank[1:] >= rank[:-1], query[1:] > query[:-1])
    return hits if follows.all() else hits.sort("query", "rank", "line")


def _order(hits: pl.DataFrame, key: NDArray[Any], is_ranked: NDArray[np.bool_]) -> NDArray[Any]:
    """By query and key. Equal ranks go by the smaller distance, and equal scores by id."""
    ranked = pl.lit(pl.Series(is_ranked))
    distance, id_ = pl.when(ranked).then("score"), pl.when(~ranked).then("id")
    keys = "query", pl.lit(pl.Series(key)), distance, id_, "line"
    order = pl.arg_sort_by(keys, descending=[False, False, False, True, False])
    return hits.select(order).to_series().to_numpy()
