"""Which queries are evidence of quality for each profile, and what that evidence is.

A query counts if it has a relevant document that could be retrieved. Judgments made with
`graphloop label` count only once they cover the hits of both the profile and the baseline, since
whichever side had been judged first would look the better. Until then, a question on which only
the profile has unjudged hits can count against its promotion, and never for it.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from graphrag.evaluation.quality import GradedHits, Hits
from graphrag.evaluation.scopes import Table
from graphrag.model import RUN_FILE, Judgments, Query, Sweep

Columns = dict[str, NDArray[Any]]
_FOR_PROMOTION = "ndcg_delta_for_promotion"
_POOLED_SHARE = 0.5
"""Where this share of the labelled queries has a grade of 0, all are taken to come from pools."""


def with_judgments(query: Query, judgments: Judgments) -> Query:
    """A person's judgment overrides the query's own labels, and those override a function's."""
    if not judgments:
        return query
    graded = {
        id_: judgment.grade
        for id_, judgment in judgments.get(query.key(), {}).items()
        if judgment.grade is not None and not (judgment.by_model and id_ in query.relevant)
    }
    return replace(query, relevant=query.relevant | graded) if graded else query


def can_tell(query: Query, unknown: dict[str, list[str]]) -> bool:
    """Whether it has a relevant document that is not among the unknown ids for its label."""
    missing = unknown.get(query.label, ())
    return any(grade > 0 and id_ not in missing for id_, grade in query.relevant.items())


def quality_columns(sweep: Sweep, hits: Hits, judgments: Judgments) -> Columns:
    """The per-query table's measures and gaps, which are NaN where a query is no evidence."""
    columns = _columns(sweep, hits, sweep.queries)
    from_judgments = half_judged = by_model = np.zeros(hits.shape[:2], bool)
    if judgments:
        queries = [with_judgments(query, judgments) for query in sweep.queries]
        judged = _columns(sweep, hits, queries)
        share = judged.pop(f"judged@{sweep.top_k}")
        begun = np.array([new is not old for new, old in zip(queries, sweep.queries, strict=True)])
        whole = ((share == 1) & (share[0] == 1)) | _lost_an_answer_since(sweep, queries)
        from_judgments, half_judged = begun & whole, begun & ~whole
        columns = {
            name: np.where(from_judgments, judged[name], own) if name in judged else share
            for name, own in columns.items()
        }
        # Were these left out, a profile could gain on just the questions where it follows another.
        lacks_own = half_judged & (share[0] == 1) & np.isnan(columns[_FOR_PROMOTION])
        columns[_FOR_PROMOTION][lacks_own] = np.minimum(judged[_FOR_PROMOTION], 0)[lacks_own]
        by_model = from_judgments & [_rests_on_a_model(q, judgments) for q in sweep.queries]
    labelled = ~np.isnan(columns["ndcg_delta"])
    return columns | {
        "labelled": labelled,
        "from_judgments": from_judgments & labelled,
        "model_labelled": by_model & labelled,
        "half_judged": half_judged,
    }


def _columns(sweep: Sweep, hits: Hits, queries: list[Query]) -> Columns:
    graded, ndcg = GradedHits(hits, queries, sweep.ids, sweep.top_k), f"ndcg@{sweep.top_k}"
    measures = graded.measures()
    gaps = measures[ndcg] - measures[ndcg][0]
    at_best = gaps
    if (pooled := _is_pooled(queries) & ~_lost_an_answer_since(sweep, queries)).any():
        room = graded.unjudged_gain() * pooled
        at_best = np.where(gaps < 0, np.minimum(gaps + room, 0), gaps)
    figures = measures | {
        "baseline_ndcg": np.broadcast_to(measures[ndcg][0], gaps.shape),
        "ndcg_delta": gaps,
        "ndcg_delta_at_best": at_best,
        "ndcg_delta_for_promotion": _for_promotion(sweep, hits, queries, gaps),
    }
    tells = [can_tell(query, sweep.unknown_relevant) for query in queries]
    columns = {name: np.where(tells, values, np.nan) for name, values in figures.items()}
    return columns | {f"judged@{sweep.top_k}": graded.judged_share()}


def _is_pooled(queries: list[Query]) -> NDArray[np.bool_]:
    """Labels that also say what is not relevant leave it open whether an unjudged hit is."""
    has_zero = np.array([min(query.relevant.values(), default=1) <= 0 for query in queries])
    labelled = max(sum(bool(query.relevant) for query in queries), 1)
    return has_zero | (has_zero.sum() >= _POOLED_SHARE * labelled)


def _lost_an_answer_since(sweep: Sweep, queries: list[Query]) -> NDArray[np.bool_]:
    """Where the baseline is an earlier run, one of whose answers has been edited or deleted.

    Such a query counts as it stands: damage to the documents brings up hits that no one has judged.
    """
    baseline = sweep.runs[0]
    if not baseline.changed_since:
        return np.zeros(len(queries), bool)
    rankings = ([sweep.ids[at] for at in row if at >= 0] for row in baseline.documents.tolist())
    return np.array(
        [
            any(query.relevant.get(id_, 0) > 0 for id_ in baseline.changed_since.intersection(ids))
            for query, ids in zip(queries, rankings, strict=True)
        ]
    )


def _for_promotion(sweep: Sweep, hits: Hits, queries: list[Query], gaps: Table) -> Table:
    """The gaps without two advantages: having been tuned on a query, and a baseline cut short."""
    if sweep.runs[0].kind == RUN_FILE and (hits[0] < 0).any():
        cut = GradedHits(np.where(hits[0] < 0, -1, hits), queries, sweep.ids, sweep.top_k)
        ndcg = cut.measures()[f"ndcg@{sweep.top_k}"]
        gaps = ndcg - ndcg[0]
    if any(run.fitted_on for run in sweep.runs):
        keys = [query.key() for query in sweep.queries]
        gaps = np.where(
            [[key in run.fitted_on for key in keys] for run in sweep.runs], np.nan, gaps
        )
    return gaps


def _rests_on_a_model(query: Query, judgments: Judgments) -> bool:
    return any(
        judgment.by_model and judgment.grade is not None and id_ not in query.relevant
        for id_, judgment in judgments.get(query.key(), {}).items()
    )
