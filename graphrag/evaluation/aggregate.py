"""The per-query table to a verdict for each profile, scope by scope."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import asdict, replace

from graphrag.errors import InputError
from graphrag.evaluation.compare import REASONS
from graphrag.evaluation.findings import find, significant_gains
from graphrag.evaluation.gate import TYPICAL_JUDGMENTS, Decision, Findings, Rules, worst_of
from graphrag.evaluation.measures import cutoffs, rounded
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import (
    CLUSTER,
    FAILING,
    LIMITS,
    OVERALL,
    TAG,
    Gate,
    Group,
    Measure,
    Outcome,
    Verdict,
    worst,
)
from graphrag.model import PARTS, Timing

SHORTER = 2 / 3
"""Hits under this share of the baseline's length may well have lost the answer."""
MUCH_SLOWER, _NOTICED_MS = 2, 50
"""Times the baseline's 95th percentile, and by at least this much."""


def aggregate(
    table: PerQuery,
    gate: Gate,
    timing: Mapping[str, Timing] | None = None,
    *,
    fail_closed: bool = False,
    tried: int = 0,
) -> dict[str, Verdict]:
    """`fail_closed` is for a change to what ships, and not for an experiment. `tried` is how many
    profiles have been tried on these questions, if that is more than the table has."""
    names, timing = table.scopes.names, timing or {}
    findings, figures = find(table, gate, fail_closed), _figures(table)
    gains = significant_gains(table, [found[0] for found in findings], gate, tried)
    shorter = _has_shorter_chunks(table)
    outside, written = (table[c].sum(axis=1).tolist() for c in ("outside_filter", "model_written"))
    can_fail, by_model = (table[c][:, 0].tolist() for c in ("drift_can_fail", "sample_by_model"))
    verdicts = {}
    for at, profile in enumerate(table.profiles):
        by_scope = dict(zip(names, findings[at], strict=True))
        rules = Rules(gate, by_scope, can_fail[at], fail_closed)
        groups = {
            name: _group(rules, found, plain)
            for (name, found), plain in zip(by_scope.items(), figures[at], strict=True)
        }
        tokens = groups[OVERALL].cost.get("tokens")
        verdicts[profile] = _verdict(
            rules,
            groups,
            _broken_limits(profile, gate, tokens, timing.get(profile), outside[at]),
            gains=gains[at],
            shorter_chunks=shorter[at],
            hits_outside_filter=outside[at],
            much_slower=_is_much_slower(timing.get(profile), timing.get(table.profiles[0])),
            by_model_alone=by_model[at],
            model_written=written[at],
        )
    return verdicts


def _group(rules: Rules, found: Findings, figures: dict[str, Any]) -> Group:
    outcome = rules.outcome(found)
    if found.sample:
        figures = figures | {"measure": "estimated DCG", "score": None, "baseline_score": None}
    return Group(
        **rules.decide(found)._asdict(),
        **figures,
        outcome=outcome,
        judgments_to_go=rules.judgments_to_go(found) if outcome == "open" else 0,
        sampled_judgments=found.sample.sampled if found.sample else 0,
        versus_baseline=found.comparison.versus if found.comparison else None,
        drift=found.drift,
    )


def _verdict(
    rules: Rules,
    scopes: dict[str, Group],
    broken: list[Decision],
    gains: bool,
    shorter_chunks: bool,
    **facts: Any,
) -> Verdict:
    outcome, to_go = _outcome(rules, scopes, gains)
    overall, doubts = scopes[OVERALL], [Decision("WARN", "chunks", True)] * shorter_chunks
    decision = worst_of(
        *broken, Decision(overall.status, overall.gate, overall.needs_labels), *doubts
    )
    scopes = scopes | {OVERALL: (overall := replace(overall, **decision._asdict()))}
    if shorter_chunks:
        outcome = outcome if outcome == "worse" else "open"
        scopes = {
            n: g if g.outcome == "worse" else replace(g, outcome="open") for n, g in scopes.items()
        }

    status = worst(group.status for group in scopes.values())
    if status not in FAILING:
        status = overall.status  # one scope that passes can't vouch for a set too small to tell
    blocking = [name for name, group in scopes.items() if group.status == status in FAILING]
    needs_labels = bool(blocking) and all(scopes[name].needs_labels for name in blocking)

    def of_kind(prefix: str) -> dict[str, Group]:
        return {n.removeprefix(prefix): g for n, g in scopes.items() if n.startswith(prefix)}

    return Verdict(
        **asdict(replace(overall, status=status, outcome=outcome, judgments_to_go=to_go)),
        **facts,
        overall_status=overall.status,
        blocking_scopes=blocking,
        quality_known=not needs_labels,
        harmed_scopes=rules.harmed,
        unproven_scopes=rules.unproven,
        gains=gains,
        better=outcome == "better" and not broken,
        shorter_chunks=shorter_chunks,
        cluster_summaries=of_kind(CLUSTER),
        tag_summaries=of_kind(TAG),
    )


def _outcome(rules: Rules, scopes: dict[str, Group], gains: bool) -> tuple[Outcome, int]:
    """A profile's outcome over all its scopes, and the judgments to go if that is open."""
    if any(group.outcome == "worse" for group in scopes.values()):
        return "worse", 0
    outcome = scopes[OVERALL].outcome
    is_clear = outcome == "level" or (outcome == "better" and gains)
    if is_clear and not rules.harmed and not rules.unproven:
        return outcome, 0
    in_scopes = sum(
        rules.judgments_to_go(rules.scopes[name], only_large_loss=name not in rules.harmed)
        for name in {*rules.harmed, *rules.unproven} - {OVERALL}
    )
    if rules.overall.sample is None:
        in_scopes = min(in_scopes, TYPICAL_JUDGMENTS)
    is_enough = is_clear and OVERALL not in rules.unproven
    to_go = max(in_scopes, 0 if is_enough else rules.judgments_to_go(rules.overall))
    return "open", min(to_go, rules.overall.ungraded)


def _broken_limits(
    profile: str, gate: Gate, tokens: float | None, timing: Timing | None, outside_filter: int
) -> list[Decision]:
    if gate.max_tokens and tokens is None:
        raise InputError(
            f'gate.max_tokens needs the length of each hit, and "{profile}" has hits with no text; '
            'return {"id": ..., "text": ...}, or ids of whole documents that --dataset has'
        )
    is_over = {
        "tokens": gate.max_tokens and tokens and tokens > gate.max_tokens,
        "latency": gate.max_p95_ms and timing and timing.p95_ms > gate.max_p95_ms,
        "filter": outside_filter,
    }
    return [Decision("HARD-FAIL", limit) for limit in reversed(LIMITS) if is_over[limit]]


def _is_much_slower(own: Timing | None, baseline: Timing | None) -> bool:
    """The graph retriever and run files are not timed, and count as taking no time."""
    base = baseline.p95_ms if baseline else 0
    return own is not None and own.p95_ms > max(MUCH_SLOWER * base, base + _NOTICED_MS)


def _has_shorter_chunks(table: PerQuery) -> list[bool]:
    """For each profile: whether its hits are much shorter, and only pages have grades."""
    has_chunks = table["chunks"].sum(axis=1) > 0
    if not has_chunks.any():
        return [False] * len(table.profiles)
    hits = np.maximum(table[pl.col("hits").list.len()].sum(axis=1), 1)
    lengths = table[f"tokens@{table.top_k}"].sum(axis=1) / hits
    is_told = 2 * table["by_evidence"].sum(axis=1) > table["labelled"].sum(axis=1)
    is_told |= table["by_passage"][:, 0] & ~np.isnan(table["estimate"][:, 0])
    return ((has_chunks | has_chunks[0]) & (lengths < SHORTER * lengths[0]) & ~is_told).tolist()


def _figures(table: PerQuery) -> list[list[dict[str, Any]]]:
    """The counts and means of a `Group`, for each profile and scope."""
    scopes, top_k = table.scopes, table.top_k

    def counts(column: str | pl.Expr) -> list[list[int]]:
        return scopes.sum(table[column]).astype(int).tolist()

    def means(column: str | pl.Expr, is_everywhere: bool = True) -> list[list[float | None]]:
        mean = scopes.mean if is_everywhere else scopes.overall_mean
        rows = rounded(mean(table[column])).tolist()
        return [[None if math.isnan(value) else value for value in row] for row in rows]

    first, labelled = pl.col("first_difference"), counts("labelled")
    fields: dict[str, list[list[Any]]] = {
        "queries": [scopes.sizes.tolist()] * len(table.profiles),
        "labelled": labelled,
        "unlabelled": counts(~pl.col("labelled")),
        "model_labelled": counts("model_labelled"),
        "half_judged": counts("half_judged"),
        "top1_agreement": means(pl.col("first_drift") != 1),
        "stable_topk": means(first == 0),
        "rank_shifts": counts(first > 0),
        "measure": [
            list(map(_measure, *row)) for row in zip(counts("by_evidence"), labelled, strict=True)
        ],
        **{name: means(name) for name in ("score", "baseline_score", "baseline_ndcg")},
        **{f"avg_{part}_delta": means(f"{part}_delta") for part in PARTS},
    }
    primary = table[pl.col("reasons").list.first().cast(pl.Enum(REASONS)).to_physical()]
    reasons = {
        name: scopes.sum(primary == at).astype(int).tolist() for at, name in enumerate(REASONS)
    }
    usual = [f"@{k}" for k in cutoffs(top_k)]  # only the overall scope has every k
    measures = {name: means(name, name.endswith(tuple(usual))) for name in table.measures}
    cost = {name: measures.pop(name) for name in table.measures if name.startswith("tokens@")}
    cost = {"tokens": cost[f"tokens@{top_k}"]} | cost
    has_unknown_cost = counts(pl.col(f"tokens@{top_k}").is_null())

    def of(columns: dict[str, list[list[Any]]], at: int, scope: int) -> dict[str, Any]:
        return {
            name: value
            for name, values in columns.items()
            if scope < len(values[at]) and (value := values[at][scope]) is not None
        }

    return [
        [
            {
                **{name: values[at][scope] for name, values in fields.items()},
                "reasons": {name: n for name, rows in reasons.items() if (n := rows[at][scope])},
                "quality": of(measures, at, scope),
                "cost": {} if has_unknown_cost[at][scope] else of(cost, at, scope),
            }
            for scope in range(len(scopes.names))
        ]
        for at in range(len(table.profiles))
    ]


def _measure(by_evidence: int, labelled: int) -> Measure:
    if not by_evidence:
        return "nDCG"
    return "evidence recall" if by_evidence == labelled else "evidence recall or nDCG"
