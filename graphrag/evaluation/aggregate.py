"""The per-query table to a verdict for each profile, scope by scope."""

import math
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS
from graphrag.evaluation.gate import (
    DRIFT_DEPTH,
    MANY_HALF_JUDGED,
    Findings,
    p_value,
    rule,
    shows_harm,
)
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.quality import rounded
from graphrag.evaluation.scopes import Scopes, Table
from graphrag.evaluation.significance import differences, holm
from graphrag.evaluation.verdicts import FAILING, Difference, Drift, Gate, Group, Verdict, worst
from graphrag.model import PARTS


def aggregate(table: PerQuery, gate: Gate) -> dict[str, Verdict]:
    scopes = Scopes(table.queries)
    findings, figures = _findings(table, scopes, gate), _figures(table, scopes)
    gains = _significant_gains(table, scopes, [found[0] for found in findings], gate)
    verdicts = {}
    for at, name in enumerate(table.profiles):
        same_kind = table.rows(name)["same_kind"][0]
        groups = {
            scope: Group(
                **rule(found, findings[at][0], same_kind, gate)._asdict(),
                **plain,
                versus_baseline=found.versus,
                drift=found.drift,
            )
            for scope, found, plain in zip(scopes.names, findings[at], figures[at], strict=True)
        }
        by_scope = zip(scopes.names, findings[at], strict=True)
        harmed = [scope for scope, found in by_scope if shows_harm(found, gate)]
        verdicts[name] = _verdict(groups, harmed, gains[at])
    return verdicts


def _findings(table: PerQuery, scopes: Scopes, gate: Gate) -> list[list[Findings]]:
    """What the gates go by, for each profile and scope."""
    gaps, best_gaps = table["ndcg_delta"], table["ndcg_delta_at_best"]
    versus = at_best = differences(gaps, scopes, gate.hard_fail_p)
    if not np.array_equal(gaps, best_gaps, equal_nan=True):
        at_best = differences(best_gaps, scopes, gate.hard_fail_p)
    shifted, sequential = (
        (scopes.sum(table[column]) > 0).tolist()
        for column in ("first_difference", "from_judgments")
    )
    left_out = scopes.sum(table["half_judged"] & ~table["labelled"])
    self_selected = left_out > MANY_HALF_JUDGED * (left_out + scopes.sum(table["labelled"]))
    drifts = _drifts(table, scopes)
    rows = zip(shifted, versus, at_best, sequential, drifts, self_selected.tolist(), strict=True)
    return [list(map(Findings, scopes.questions.tolist(), *row)) for row in rows]


def _drifts(table: PerQuery, scopes: Scopes) -> list[list[Drift | None]]:
    first, in_doubt = table["first_difference"], ~table["labelled"] & ~_judged_whole(table)
    top1, stable = (
        scopes.by_question(np.where(in_doubt, (first == 0) | (first > depth), np.nan))
        for depth in (1, DRIFT_DEPTH)
    )
    sums = map(scopes.sum_questions, (~np.isnan(top1), stable < 1, top1, stable))
    return [
        [
            Drift(int(count), int(shifted), round(agreed / count, 6), round(kept / count, 6))
            if count
            else None
            for count, shifted, agreed, kept in profile
        ]
        for profile in np.stack(list(sums), axis=-1).tolist()
    ]


def _judged_whole(table: PerQuery) -> NDArray[np.bool_]:
    """Where all the hits of both sides are judged. If none is relevant, that is a known tie."""
    is_judged, has_hits = table[pl.col("^judged@.*$")] == 1, table[pl.col("hits").list.len()] > 0
    return is_judged & is_judged[0] & (has_hits | has_hits[0])


def _figures(table: PerQuery, scopes: Scopes) -> list[list[dict[str, Any]]]:
    """The counts and means of a `Group`, for each profile and scope."""

    def counts(column: str | pl.Expr) -> list[list[int]]:
        return scopes.sum(table[column]).astype(int).tolist()

    def means(column: str | pl.Expr) -> list[list[float | None]]:
        rows = rounded(scopes.mean(table[column])).tolist()
        return [[None if math.isnan(mean) else mean for mean in row] for row in rows]

    first = pl.col("first_difference")
    fields: dict[str, list[list[Any]]] = {
        "queries": [scopes.sizes.tolist()] * len(table.profiles),
        "labelled": counts("labelled"),
        "unlabelled": counts(~pl.col("labelled")),
        "model_labelled": counts("model_labelled"),
        "half_judged": counts("half_judged"),
        "top1_agreement": means(first != 1),
        "stable_topk": means(first == 0),
        "rank_shifts": counts(first > 0),
        "baseline_ndcg": means("baseline_ndcg"),
        **{f"avg_{part}_delta": means(f"{part}_delta") for part in PARTS},
    }
    reasons = {reason: counts(pl.col("reasons").list.first() == reason) for reason in REASONS}
    quality = {measure: means(measure) for measure in table.measures}
    return [
        [
            {
                **{name: values[at][scope] for name, values in fields.items()},
                "reasons": {
                    name: n for name, values in reasons.items() if (n := values[at][scope])
                },
                "quality": {
                    name: mean
                    for name, values in quality.items()
                    if (mean := values[at][scope]) is not None
                },
            }
            for scope in range(len(scopes.names))
        ]
        for at in range(len(table.profiles))
    ]


def _significant_gains(
    table: PerQuery, scopes: Scopes, overall: list[Findings], gate: Gate
) -> list[bool]:
    """Corrected across the profiles too, since the best of many equals looks like a winner."""
    tests = differences(table["ndcg_delta_for_promotion"], scopes, gate.hard_fail_p)
    pairs = [(test[0], found.sequential) for test, found in zip(tests, overall, strict=True)]
    alone: Table = np.array([_uncorrected(*pair) for pair in pairs])
    rivals = np.array([found is not None and found.wins + found.losses > 0 for found, _ in pairs])
    return [
        found is not None
        and found.delta > 0
        and max(p_value(found, sequential), among_profiles) < gate.hard_fail_p
        for (found, sequential), among_profiles in zip(
            pairs, holm(alone, rivals.astype(float)).tolist(), strict=True
        )
    ]


def _uncorrected(found: Difference | None, sequential: bool) -> float:
    if found is None:
        return 1
    return found.p_sequential if sequential else found.p_value


def _verdict(scopes: dict[str, Group], harmed: list[str], gains: bool) -> Verdict:
    overall = next(iter(scopes.values()))
    status = worst(group.status for group in scopes.values())
    if status not in FAILING:
        status = overall.status  # one scope that passes can't vouch for a set too small to tell
    blocking = [name for name, group in scopes.items() if group.status == status in FAILING]
    needs_labels = bool(blocking) and all(scopes[name].needs_labels for name in blocking)

    def of_kind(prefix: str) -> dict[str, Group]:
        return {n.removeprefix(prefix): g for n, g in scopes.items() if n.startswith(prefix)}

    return Verdict(
        **asdict(replace(overall, status=status)),
        overall_status=overall.status,
        blocking_scopes=blocking,
        quality_known=not needs_labels,
        harmed_scopes=harmed,
        gains=gains,
        better=gains and not harmed,
        cluster_summaries=of_kind("cluster:"),
        tag_summaries=of_kind("tag:"),
    )
