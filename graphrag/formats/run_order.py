"""Which hit of a run file comes first: what its scores say, or what its ranks say."""

import polars as pl

DISTANCE_SHARE = 0.9
"""Scores are distances if this share of their changes, from one rank to the next, are rises."""


def best_first(hits: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """The hits by query and then best first, and a note if the file leaves that in doubt.

    The order is trec_eval's: by score and then by id, both descending. The rank column is the
    order instead for a query whose scores are all equal, and where scores are distances.
    """
    if _is_plainly_ordered(hits):
        return hits, None
    hits = hits.with_columns(
        query=pl.col("line").min().over("label"), rank=pl.col("rank").fill_nan(None).fill_null(0)
    )
    if not hits.select(_is_in_order("rank")).item():
        hits = hits.sort("query", "rank", "line")
    trends = _trends(hits)
    rises, falls = pl.col("rises") > 0, pl.col("falls") > 0
    total = trends.drop("query", "label").sum().row(0, named=True)
    are_distances = total["rises"] > DISTANCE_SHARE * (total["rises"] + total["falls"])
    ranks_are_noise = not are_distances and trends.select((rises & falls).any()).item()

    by_rank = pl.col("constant") | are_distances | (rises & (not ranks_are_noise))
    ranked = pl.col("query").is_in(trends.filter(by_rank)["query"].implode())
    hits = hits.with_columns(
        # Among equal ranks, the smaller distance is the better.
        first=pl.when(ranked).then("rank").otherwise(-pl.col("score")),
        second=pl.when(ranked).then("score").otherwise(0),
        third=pl.when(~ranked).then("id"),
    )
    if not hits.select(_is_in_order("first", strictly=True)).item():
        keys = ["query", "first", "second", "third", "line"]
        hits = hits.sort(keys, descending=[key == "third" for key in keys])

    doubt = None
    if total["rises"] and total["falls"]:
        label = trends.filter(falls if are_distances else rises)["label"][0]
        followed = "scores, as in trec_eval" if ranks_are_noise else "ranks"
        doubt = (
            f'its scores both rise and fall with the rank, as for "{label}"; '
            f"hits are ordered by their {followed}"
        )
    elif total["rises_in_a_rank"] and not total["falls_in_a_rank"] and not are_distances:
        doubt = (
            "its scores rise from line to line, and its ranks don't tell the order; the highest "
            "score counts as the best, so if they are distances, number the ranks"
        )
    return hits, doubt


def _is_plainly_ordered(hits: pl.DataFrame) -> bool:
    """Each query's lines stand together, and ranks and scores agree with their order."""
    label, rank, score, id_ = pl.col("label"), pl.col("rank"), pl.col("score"), pl.col("id")
    is_first = label.ne_missing(label.shift())
    is_lower = (score < score.shift()) | (score == score.shift()) & (id_ < id_.shift())
    follows = (is_first | (rank > rank.shift()) & is_lower).fill_null(False)
    return hits.select(follows.all() & label.filter(is_first).is_unique().all()).item()


def _is_in_order(column: str, strictly: bool = False) -> pl.Expr:
    """Most files are, and sorting is the larger part of the work."""
    next_query, step = pl.col("query").diff(), pl.col(column).diff()
    return ((next_query > 0) | (next_query == 0) & (step > 0 if strictly else step >= 0)).all()


def _trends(hits: pl.DataFrame) -> pl.DataFrame:
    """For each query, how often the score rises and falls from a hit to the next by rank."""
    step = pl.when(pl.col("query").diff() == 0).then(pl.col("score").diff()).otherwise(0)
    is_next_rank = pl.col("rank").diff() > 0
    steps = {
        "rises": (step > 0) & is_next_rank,
        "falls": (step < 0) & is_next_rank,
        "rises_in_a_rank": (step > 0) & ~is_next_rank,
        "falls_in_a_rank": (step < 0) & ~is_next_rank,
    }
    return (
        hits.select("query", "label", **steps)
        .group_by("query", maintain_order=True)
        .agg(pl.col("label").first(), pl.col(*steps).sum())
        .with_columns(constant=pl.sum_horizontal(*steps) == 0)
    )
