"""`summary.txt`: the verdicts first, then every scope, then every query."""

from pathlib import Path

import polars as pl

from graphrag.errors import printable, some
from graphrag.evaluation.compare import STABLE
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Group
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
from graphrag.report.summary import Summary, action_line, main_reason, why_failing
from graphrag.report.verdict import model_share, verdict_lines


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
    lines += section("blocking", (f"{name}: {why_failing(v)}" for name, v in failing.items()))
    lines += section("actions", map(action_line, summary.actions))
    blind = [name for name, _, group in base.scopes() if _too_small(group)]
    small = [f"too small to tell a loss from chance: {some(blind)}"] if blind else []
    return lines + section("notes", [*summary.warnings(), *small])


def closing_lines(summary: Summary, folder: Path) -> list[str]:
    """What `dvc repro` ends with."""
    return ["", *_verdict(summary), f"The page: {printable(str(folder / 'report.html'))}", ""]


def _verdict(summary: Summary) -> list[str]:
    return [line for sentence in verdict_lines(summary) for line in fold(sentence)]


def details(summary: Summary, per_query: PerQuery) -> list[str]:
    lines = []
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


def _headings(k: int) -> list[str]:
    return [
        "gate",
        "top-1",
        "stable",
        "shifts",
        "labelled",
        f"judged@{k}",
        f"recall@{k}",
        f"ndcg@{k}",
        "delta",
        "p",
    ]


def _figures(group: Group, k: int) -> list[str]:
    versus = group.versus_baseline
    return [
        group.gate,
        percent(group.top1_agreement),
        percent(group.stable_topk),
        str(group.rank_shifts),
        f"{group.labelled}{model_share(group)}" if group.labelled else "-",
        percent(group.quality[f"judged@{k}"]) if group.labelled or group.half_judged else "-",
        number(group.quality.get(f"recall@{k}")),
        number(group.quality.get(f"ndcg@{k}")),
        number(versus.delta if versus else None, "+.3f"),
        p_text(versus.p_corrected) if versus else "-",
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
