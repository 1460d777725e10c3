"""`summary.txt`: the verdicts first, then every scope, then every query."""

from itertools import groupby
from pathlib import Path

import polars as pl

from graphrag.errors import printable, some
from graphrag.evaluation.compare import STABLE
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import QUALITY_UNKNOWN, Group, Verdict
from graphrag.loop.history import History
from graphrag.report.layout import (
    counts,
    fold,
    interval,
    number,
    p_text,
    percent,
    query_line,
    section,
    table,
)
from graphrag.report.skipping import advise
from graphrag.report.summary import Summary, action_line, main_reason
from graphrag.report.verdict import broken_limit, verdict_lines


def overview(summary: Summary, history: History | None = None) -> list[str]:
    lines = []
    if read := summary.profile_action_exclusion:
        lines.append(
            f"profile-action-exclusion: {printable(read.report)} | skipped={read.skipped} | "
            f"actions={counts(read.actions)}"
        )
    if history:
        lines.append(printable(f"iteration {history.iteration} | namespace={history.namespace}"))
    base, k = summary.profiles[summary.baseline], summary.top_k
    lines.append(
        printable(f"baseline={summary.baseline} ({summary.baseline_source}) | top-k={k} | ")
        + (f"max-tokens={summary.max_tokens} | " if summary.max_tokens else "")
        + f"queries={base.queries} ({base.labelled} labelled, {base.unlabelled} unlabelled)"
    )
    streaks = {name: found.streak for name, found in history.profiles.items()} if history else {}
    rows = [
        [
            name,
            streaks.get(name) or summary.profiles[name].status,
            *_figures(summary.profiles[name], k),
        ]
        for name in summary.in_order()
    ]
    lines += [
        "",
        *_verdict(summary),
        "",
        "profiles, the best first" if summary.ranking else "profiles",
    ]
    lines += table([["profile", "status", *_headings(k)], *rows])

    failing = {name: v for name, v in summary.profiles.items() if v.blocking_scopes}
    lines += section("skipped", (advise(skip, history).item() for skip in summary.skipped_profiles))
    lines += section(
        "readmitted", (f"{r.profile_name}: {r.reason}" for r in summary.readmitted_profiles)
    )
    lines += section("blocking", (f"{name}: {_why_failing(v)}" for name, v in failing.items()))
    lines += section("every hit judged not relevant (times asked)", _unanswered(summary))
    lines += section("actions", map(action_line, summary.actions))
    blind = [name for name, _, group in base.scopes() if _too_small(group)]
    small = [f"too small to tell a loss from chance: {some(blind)}"] if blind else []
    return lines + section("notes", [*summary.warnings(), *small])


def closing_lines(summary: Summary, history: History, folder: Path) -> list[str]:
    """What `dvc repro` ends with."""
    skipped = section(
        "skipped", (advise(skip, history).item() for skip in summary.skipped_profiles)
    )
    return [
        "",
        *_verdict(summary),
        *skipped,
        "",
        f"The page: {printable(str(folder / 'report.html'))}",
        "",
    ]


def _unanswered(summary: Summary) -> list[str]:
    return [
        f"{cluster or 'no cluster'}: {some((f'{each.label} ({each.count:,})' for each in own), 10)}"
        for cluster, own in groupby(summary.unanswered, lambda each: each.cluster)
    ]


def _why_failing(verdict: Verdict) -> str:
    """Its blocking scopes, and the limit that it broke or the commonest reason for its shifts."""
    text = f"{verdict.status} in {some(verdict.blocking_scopes)}"
    text += "" if verdict.quality_known else f" ({QUALITY_UNKNOWN})"
    return f"{text}; {broken_limit(verdict) or f'mostly {main_reason(verdict)}'}"


def _verdict(summary: Summary) -> list[str]:
    return [line for sentence in verdict_lines(summary) for line in fold(sentence)]


def details(summary: Summary, per_query: PerQuery) -> list[str]:
    lines = _at_each_k(summary)
    headings = [
        "profile",
        "status",
        "queries",
        *_headings(summary.top_k),
        "95% interval",
        "won/tied/lost",
    ]
    headings += ["edge", "path", "coverage", "reason", "note"]
    for kind in "cluster", "tag":
        groups = {name: getattr(v, f"{kind}_summaries") for name, v in summary.profiles.items()}
        rows = [
            [scope, profile, *_scope_figures(held[scope], summary.top_k)]
            for scope in groups[summary.baseline]
            for profile, held in groups.items()
        ]
        lines += [
            "",
            f"{kind}-groups",
            *(table([[kind, *headings], *rows]) if rows else ["  none"]),
        ]

    lines += ["", "queries"]
    primary = per_query[pl.col("reasons").list.first()].T.tolist()
    for query, reasons in zip(per_query.queries, primary, strict=True):
        by_profile = zip(per_query.profiles, reasons, strict=True)
        moved = (f"{name} ({reason})" for name, reason in by_profile if reason != STABLE)
        lines.append(printable(f"  {query_line(query)} | {some(moved, 3) or 'stable'}"))
    return lines


def _at_each_k(summary: Summary) -> list[str]:
    """Each profile's score and tokens if fewer hits went into the prompt."""
    base = summary.profiles[summary.baseline]
    name = "evidence_recall" if base.measure == "evidence recall" else "ndcg"
    ks = [k for k in range(1, summary.top_k + 1) if f"{name}@{k}" in base.quality]

    def cell(verdict: Verdict, k: int) -> str:
        tokens = verdict.cost.get(f"tokens@{k}")
        return number(verdict.quality.get(f"{name}@{k}")) + (f" ({tokens:,.0f})" if tokens else "")

    rows = [[n, *(cell(summary.profiles[n], k) for k in ks)] for n in summary.in_order()]
    heading = f"{name} (and tokens) at each k"
    return ["", heading, *table([["profile", *map(str, ks)], *rows])] if ks else []


def _headings(k: int) -> list[str]:
    return [
        "outcome",
        "gate",
        "top-1",
        "stable",
        "shifts",
        "labelled",
        f"judged@{k}",
        f"recall@{k}",
        f"ndcg@{k}",
        f"evidence@{k}",
        "delta",
        "p",
        "tokens",
    ]


def _figures(group: Group, k: int) -> list[str]:
    versus = group.versus_baseline
    return [
        group.outcome,
        group.gate,
        percent(group.top1_agreement),
        percent(group.stable_topk),
        str(group.rank_shifts),
        str(group.labelled or "-"),
        percent(group.quality[f"judged@{k}"]) if group.labelled or group.half_judged else "-",
        number(group.quality.get(f"recall@{k}")),
        number(group.quality.get(f"ndcg@{k}")),
        number(group.quality.get(f"evidence_recall@{k}")),
        number(versus.delta if versus else None, "+.3f"),
        p_text(versus.p_corrected) if versus else "-",
        number(group.cost.get("tokens"), ",.0f"),
    ]


def _scope_figures(group: Group, k: int) -> list[str]:
    versus = group.versus_baseline
    deltas = group.avg_edge_delta, group.avg_path_delta, group.avg_coverage_delta
    return [
        group.status,
        str(group.queries),
        *_figures(group, k),
        interval(versus.interval) if versus else "-",
        f"{versus.wins}/{versus.ties}/{versus.losses}" if versus else "-",
        *(number(delta, "+.3f") for delta in deltas),
        main_reason(group),
        "too small to tell" if _too_small(group) else "-",
    ]


def _too_small(group: Group) -> bool:
    versus = group.versus_baseline
    return group.gate == "quality" and versus is not None and versus.too_small_to_tell
