"""The questions that one run won and lost against another: `graphloop diff` and `check`."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from graphrag.errors import counted, some
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import FAILING, OVERALL, QUALITY_UNKNOWN, Verdict
from graphrag.loop.check import Check
from graphrag.report.layout import (
    clip,
    fold,
    interval,
    markdown,
    markdown_table,
    number,
    percent,
    section,
    table,
)
from graphrag.report.verdict import gap_text, model_share

_CHECK_QUESTIONS, _CHECK_SCOPES = 10, 30
_TITLE_WIDTH = 30
_DELTA = pl.col("ndcg_delta")


def diff_lines(
    per_query: PerQuery, verdict: Verdict, titles: Mapping[str, str], top_k: int, most: int
) -> list[str]:
    """For the table's last profile."""
    name = per_query.profiles[-1]
    lost, won, moved = _movers(per_query)
    heading = f"{name} against {per_query.profiles[0]}: {_outcome(verdict, top_k)}"
    lines = fold(heading)
    for title, rows in ("lost", lost), ("won", won), ("moved, with no labels to tell by", moved):
        if rows.is_empty():
            continue
        lines += ["", f"{title} ({len(rows):,})"]
        for row in rows[:most].to_dicts():
            lines += fold(_question_line(row), indent="  ")
            for verb, documents in _came_and_went(row, titles).items():
                lines += fold(f"{verb}: {some(documents, 10)}", indent="      ")
        if len(rows) > most:
            lines.append(f"  and {len(rows) - most:,} more; --limit shows them")
    if any(map(len, (lost, won, moved))):
        lines += ["", "* relevant; in brackets, the rank"]
    return lines


def check_text(check: Check) -> str:
    lines = [*fold(_headline(check)), "", *table(_scope_rows(check))]
    title, losers = _losers(check)
    lines += section(title, map(_question_line, losers))
    return "\n".join(lines + section("notes", _notes(check)))


def check_markdown(check: Check) -> str:
    lines = [f"### graphloop check: {check.verdict.status}", "", markdown(_headline(check)), ""]
    lines += markdown_table(_scope_rows(check))
    title, losers = _losers(check)
    rows = [
        [clip(row["query"], 200), number(row["ndcg_delta"], "+.3f"), some(_dropped(row), 3) or "-"]
        for row in losers
    ]
    if rows:
        lines += ["", f"**{title.capitalize()}**", ""]
        lines += markdown_table([["question", f"nDCG@{check.top_k}", "no longer found"], *rows])
    notes = [f"- {markdown(note)}" for note in _notes(check)]
    return "\n".join(lines + (["", *notes] if notes else []))


def _movers(per_query: PerQuery) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The questions lost, those won, and the unlabelled ones that moved; the largest first."""
    rows = per_query.against_baseline(per_query.profiles[-1]).filter(pl.col("first_difference") > 0)
    gone = pl.col("baseline").list.set_difference("hits").list.len()
    return (
        rows.filter(_DELTA < 0).sort(_DELTA, maintain_order=True),
        rows.filter(_DELTA > 0).sort(-_DELTA, maintain_order=True),
        rows.filter(_DELTA.is_null()).sort(
            "first_difference", -gone.cast(int), maintain_order=True
        ),
    )


def _question_line(row: dict[str, Any]) -> str:
    delta = "" if row["ndcg_delta"] is None else f"{row['ndcg_delta']:+.3f} "
    return f"{delta}{row['label']}: {row['query']}"


def _dropped(row: dict[str, Any]) -> list[str]:
    kept = set(row["hits"])
    return [id_ for id_ in row["baseline"] if id_ not in kept]


def _came_and_went(row: dict[str, Any], titles: Mapping[str, str]) -> dict[str, list[str]]:
    before, after = ({id_: at for at, id_ in enumerate(row[s], 1)} for s in ("baseline", "hits"))

    def named(id_: str) -> str:
        title = f' "{clip(titles[id_], _TITLE_WIDTH)}"' if titles[id_] not in ("", id_) else ""
        return f"{'*' * (id_ in row['relevant'])}{id_}{title}"

    changes = {
        "went": [f"{named(id_)} ({rank})" for id_, rank in before.items() if id_ not in after],
        "came": [f"{named(id_)} ({rank})" for id_, rank in after.items() if id_ not in before],
        "moved": [
            f"{named(id_)} ({rank} to {after[id_]})"
            for id_, rank in before.items()
            if after.get(id_, rank) != rank and (id_ in row["relevant"] or not row["labelled"])
        ],
    }
    return {verb: documents for verb, documents in changes.items() if documents}


def _outcome(verdict: Verdict, top_k: int) -> str:
    text = verdict.status + (f" in {some(verdict.blocking_scopes)}" * (verdict.status in FAILING))
    text += "" if verdict.quality_known else f" ({QUALITY_UNKNOWN})"
    if versus := verdict.versus_baseline:
        text += f"; overall {gap_text(versus, top_k)}{model_share(verdict)}"
    return f"{text}; {verdict.rank_shifts:,} of {verdict.queries:,} queries have other hits."


def _headline(check: Check) -> str:
    earlier = "itself" if check.earlier_name == check.name else check.earlier_name
    outcome = _outcome(check.verdict, check.top_k)
    return f"The baseline, {check.name}, against {earlier} at {check.since}: {outcome}"


def _scope_rows(check: Check) -> list[list[str]]:
    """`overall`, then the failing scopes, then the others."""
    ndcg = f"ndcg@{check.top_k}"
    rows = [["scope", "status", "labelled", f"nDCG@{check.top_k} then", "now", "change"]]
    rows[0] += ["95% interval", "same first hit"]
    scopes = sorted(check.verdict.scopes(), key=lambda s: (s[0] != OVERALL, s[1] not in FAILING))
    for scope, status, group in scopes[:_CHECK_SCOPES]:
        versus, now = group.versus_baseline, group.quality.get(ndcg)
        rows.append(
            [
                *(scope, status, f"{group.labelled} of {group.queries}"),
                *(number(group.baseline_ndcg), number(now)),
                number(versus.delta if versus else None, "+.3f"),
                interval(versus.interval) if versus else "-",
                percent(group.top1_agreement),
            ]
        )
    return rows


def _losers(check: Check) -> tuple[str, list[dict[str, Any]]]:
    """A title, and the questions that lost most or, if none did, those that moved most."""
    lost, _, moved = _movers(check.table)
    verb, rows = ("lost", lost) if len(lost) else ("moved", moved)
    return f"questions that {verb} most", rows[:_CHECK_QUESTIONS].to_dicts()


def _notes(check: Check) -> list[str]:
    notes = []
    for field, items in check.changes._asdict().items():
        noun, verb = field.split("s_")
        listed = some((clip(item, 100) for item in items), _CHECK_QUESTIONS)
        notes += [f"{counted(len(items), noun)} {verb}: {listed}"] if items else []
    if check.changes.questions_added or check.changes.questions_removed:
        notes.append("only the questions that were asked both times are compared")
    if (scopes := len(list(check.verdict.scopes()))) > _CHECK_SCOPES:
        notes.append(f"the table leaves out {scopes - _CHECK_SCOPES} of {scopes} scopes")
    if not check.verdict.quality_known:
        notes.append("`graphloop label` can settle whether this is a loss")
    return notes + check.notes
