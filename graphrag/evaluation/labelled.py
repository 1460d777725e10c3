"""What the labels say of each query: its figures, its gap to the baseline, and how sure that is.

A query is scored by evidence recall if it has evidence, and otherwise by nDCG. Labels that name
only answers are complete: any other hit is not relevant. Labels that also say what is not relevant
come from judging certain hits, so an ungraded one may have any grade, and the gap has bounds.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.evaluation.compare import Columns, paired_hits
from graphrag.evaluation.judged import with_judgments
from graphrag.evaluation.measures import Measures, ideal_dcgs, is_relevant
from graphrag.evaluation.scopes import Table
from graphrag.model import RUN_FILE, Judgments, Query, Sweep

_HIT = ["query", "document"]
_POOLED_SHARE = 0.5
"""Where this share of the labelled queries says what is not relevant, all are taken to."""


def can_tell(query: Query, unknown: dict[str, list[str]]) -> bool:
    """Whether it has a relevant document that is not among the unknown ids for its label."""
    missing = unknown.get(query.label, ())
    return any(grade > 0 and id_ not in missing for id_, grade in query.relevant.items())


def has_complete_labels(sweep: Sweep, relevant_from: float | None) -> NDArray[np.bool_]:
    """For each query, whether its own labels leave no hit to judge."""
    queries = sweep.queries
    says_no = np.array(
        [not all(is_relevant(g, relevant_from) for g in q.relevant.values()) for q in queries]
    )
    is_pooled = says_no | (says_no.sum() >= _POOLED_SHARE * sum(bool(q.relevant) for q in queries))
    tells = np.array([can_tell(query, sweep.unknown_relevant) for query in queries])
    return (tells & ~is_pooled) | [query.label in sweep.evidence for query in queries]


def label_columns(
    sweep: Sweep,
    measures: Measures,
    moved: Table,
    judgments: Judgments,
    relevant_from: float | None,
) -> Columns:
    """`moved` is how many hits differ. Figures are NaN where a query is not labelled."""
    queries = with_judgments(sweep.queries, judgments)
    is_judged = np.array([new is not old for new, old in zip(queries, sweep.queries, strict=True)])
    has_evidence = np.array([query.label in sweep.evidence for query in queries])
    is_complete = has_complete_labels(sweep, relevant_from) & (has_evidence | ~is_judged)
    tells = has_evidence | [can_tell(query, sweep.unknown_relevant) for query in queries]

    figures = measures.by_labels(queries, relevant_from)
    for values in figures.values():
        values[:, ~tells] = np.nan
    figures |= measures.by_evidence()
    score, baseline_score, by_evidence = _scores(sweep, figures)
    gap, ndcg = score - baseline_score, figures[f"ndcg@{sweep.top_k}"]

    grades = _grades(sweep, queries)
    graded = sweep.hits.select("profile", "query", "rank", "document").join(grades, _HIT, "semi")
    hits, with_grade = (measures.total(pl.col("rank") > 0, some) for some in (None, graded))
    # A grade of "not relevant" explains no change of first hit until the baseline's has a grade.
    firsts = (sweep.hits, graded, graded.join(grades.filter("is_answer"), _HIT, "semi"))
    has_first, is_graded, is_answer = (measures.total(pl.col("rank") == 1, f) > 0 for f in firsts)
    first_is_graded = is_answer | (is_graded & (is_graded | ~has_first)[0])
    is_partial = ~is_complete & [bool(query.relevant) for query in queries]
    ungraded, may_lose, may_gain = _unknowns(sweep, measures, queries, grades, is_partial)
    at_worst = np.maximum(gap - may_lose, -1)
    labelled = np.broadcast_to(tells, gap.shape)
    by_people = with_judgments(sweep.queries, [j for j in judgments if not j.by_model])
    by_model = [
        len(q.relevant) > len(own.relevant) for q, own in zip(queries, by_people, strict=True)
    ]
    return figures | {
        f"judged@{sweep.top_k}": 1 - (hits - with_grade) / np.maximum(hits, 1),
        "baseline_ndcg": np.broadcast_to(ndcg[0], ndcg.shape),
        "ndcg_delta": ndcg - ndcg[0],
        "by_evidence": by_evidence,
        "score": score,
        "baseline_score": baseline_score,
        "delta": gap,
        "delta_at_worst": at_worst,
        "delta_at_best": np.minimum(gap + may_gain, 1),
        "delta_for_promotion": _for_promotion(sweep, queries, gap) - (gap - at_worst),
        "labelled": labelled,
        "complete_labels": np.broadcast_to(is_complete, gap.shape),
        "from_judgments": labelled & is_judged,
        "model_labelled": labelled & (np.array(by_model) | [bool(q.written_by) for q in queries]),
        "half_judged": is_partial & (ungraded > 0),
        "known_tie": is_partial & ~labelled & (ungraded == 0),
        "ungraded": np.where(is_partial, ungraded, moved * ~is_complete).astype(np.int32),
        "first_is_graded": first_is_graded,
    }


def _scores(sweep: Sweep, figures: Columns) -> tuple[Table, Table, NDArray[np.bool_]]:
    """Each side's score, and whether that is evidence recall, which both sides must then have."""
    ndcg = figures[f"ndcg@{sweep.top_k}"]
    recall = figures.get(f"evidence_recall@{sweep.top_k}", np.full(ndcg.shape, np.nan))
    by_evidence = ~np.isnan(recall - recall[0])
    return (
        np.where(by_evidence, recall, ndcg),
        np.where(by_evidence, recall[0], ndcg[0]),
        by_evidence,
    )


def _grades(sweep: Sweep, queries: Sequence[Query]) -> pl.DataFrame:
    """The `query` and `document` of each label, and whether it `is_answer`."""
    rows = [(n, id_, grade > 0) for n, q in enumerate(queries) for id_, grade in q.relevant.items()]
    schema = {"query": pl.UInt32(), "document": pl.String(), "is_answer": pl.Boolean()}
    table = pl.DataFrame(rows, schema, orient="row")
    return table.cast({"document": sweep.run.schema["document"]}, strict=False)


def _unknowns(
    sweep: Sweep,
    measures: Measures,
    queries: Sequence[Query],
    grades: pl.DataFrame,
    is_partial: NDArray[np.bool_],
) -> tuple[Table, Table, Table]:
    """How many hits that make the gap have no grade, and the most nDCG that they could take from
    it and add to it, if each had the query's highest grade."""
    if not is_partial.any():
        nothing = np.zeros((len(sweep.profiles), len(queries)))
        return nothing, nothing, nothing
    hits = sweep.hits.filter(is_partial[sweep.hits["query"]])
    unknown = paired_hits(sweep, hits, ["document"]).join(grades, ["query", "document"], "anti")
    weight, unknown = pl.col("weight"), unknown.with_columns(rank=1)
    highest = [max([0, *query.relevant.values()]) for query in queries]
    scale = highest / ideal_dcgs(queries, [sweep.top_k])[0]
    count, losses, gains = (
        measures.total(added, unknown) for added in (weight != 0, (-weight).clip(0), weight.clip(0))
    )
    return count, losses * scale, gains * scale


def _for_promotion(sweep: Sweep, queries: Sequence[Query], gaps: Table) -> Table:
    """The gaps without two advantages: having been tuned on a query, and a baseline cut short."""
    if sweep.profiles[0].kind == RUN_FILE:
        depths = (sweep.by_rank("rank")[0] > 0).sum(axis=1)
        cut = sweep.hits.filter(sweep.hits["rank"].to_numpy() <= depths[sweep.hits["query"]])
        if len(cut) < len(sweep.hits):
            measures = Measures(sweep, cut)
            score, base, _ = _scores(
                sweep, measures.by_labels(queries, None) | measures.by_evidence()
            )
            gaps = np.where(np.isnan(gaps), np.nan, score - base)
    return np.where(was_tuned_on(sweep), np.nan, gaps)


def was_tuned_on(sweep: Sweep) -> NDArray[np.bool_]:
    """By profile and query."""
    if not any(profile.fitted_on for profile in sweep.profiles):
        return np.zeros((len(sweep.profiles), len(sweep.queries)), bool)
    keys = [query.key() for query in sweep.queries]
    return np.array([np.isin(keys, profile.fitted_on) for profile in sweep.profiles])
