"""The questions that one run won and lost against another: `graphloop diff` and `check`."""

from typing import Any

import polars as pl

from graphrag.errors import counted, some
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import FAILING, OVERALL, QUALITY_UNKNOWN, Verdict
from graphrag.loop.check import Check
from graphrag.model import Sweep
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
from graphrag.report.verdict import SHORTER_CHUNKS, broken_limit, overall_gap

_CHECK_QUESTIONS, _CHECK_SCOPES = 10, 30
_TITLE_WIDTH, _CHUNK_WIDTH = 30, 60
_DELTA = pl.col("delta")
Row = dict[str, Any]
"""Of the per-query table."""


def diff_lines(sweep: Sweep, per_query: PerQuery, verdict: Verdict, most: int) -> list[str]:
    """For the table's last profile."""
    lost, won, moved = _movers(per_query)
    heading = f"{per_query.profiles[-1]} against {per_query.profiles[0]}"
    lines = fold(f"{heading}: {_outcome(verdict, sweep.top_k)}")
    for title, rows in ("lost", lost), ("won", won), ("moved, with no labels to tell by", moved):
        if rows.is_empty():
            continue
        lines += ["", f"{title} ({len(rows):,})"]
        for row in rows[:most].to_dicts():
            lines += fold(_question_line(row), indent="  ")
            for verb, hits in _came_and_went(sweep, row).items():
                lines += fold(f"{verb}: {some(hits, 10)}", indent="      ") if hits else []
        if len(rows) > most:
            lines.append(f"  and {len(rows) - most:,} more; --limit shows them")
    if any(map(len, (lost, won, moved))):
        lines += [
            "",
            f"* {'has evidence' if sweep.evidence else 'relevant'}; in brackets, the rank",
        ]
    return lines + section("notes", [SHORTER_CHUNKS] if verdict.shorter_chunks else [])


def check_text(check: Check) -> str:
    lines = [*fold(_headline(check)), "", *table(_scope_rows(check))]
    title, losers = _losers(check)
    gone = ([(f"went: {hits}", "") for hits in _gone(check, row)] for row in losers)
    lines += section(title, zip(map(_question_line, losers), gone, strict=True))
    return "\n".join(lines + section("notes", _notes(check)))


def check_markdown(check: Check) -> str:
    lines = [f"### graphloop check: {check.verdict.status}", "", markdown(_headline(check)), ""]
    lines += markdown_table(_scope_rows(check))
    title, losers = _losers(check)
    rows = [
        [clip(row["query"], 200), number(row["delta"], "+.3f"), *(_gone(check, row) or ["-"])]
        for row in losers
    ]
    if rows:
        lines += ["", f"**{title.capitalize()}**", ""]
        lines += markdown_table([["question", "change", "no longer found"], *rows])
    notes = [f"- {markdown(note)}" for note in _notes(check)]
    return "\n".join(lines + (["", *notes] if notes else []))


def starred(hits: pl.DataFrame, row: Row) -> pl.Series:
    """Which of a query's hits earn its score."""
    if row["by_evidence"]:
        return hits["evidence_characters"] > 0
    return hits["document"].cast(str).is_in(row["relevant"])


def _movers(per_query: PerQuery) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The questions lost, those won, and the unlabelled ones that moved; the largest first."""
    rows = per_query.against_baseline(per_query.profiles[-1]).with_row_index("number")
    rows = rows.with_columns(pl.coalesce(_DELTA, "judged_delta"))
    gone = pl.col("baseline").list.set_difference("hits").list.len()
    return (
        rows.filter(_DELTA < 0).sort(_DELTA, maintain_order=True),
        rows.filter(_DELTA > 0).sort(-_DELTA, maintain_order=True),
        rows.filter(_DELTA.is_null(), pl.col("first_difference") > 0).sort(
            "first_difference", -gone.cast(int), maintain_order=True
        ),
    )


def _question_line(row: Row) -> str:
    delta = "" if row["delta"] is None else f"{row['delta']:+.3f} "
    return f"{delta}{row['label']}: {row['query']}"


def _came_and_went(sweep: Sweep, row: Row) -> dict[str, list[str]]:
    """The starred hits come first. A chunk is named by its start, and a document by its title."""
    sides = [sweep.hits_of(profile.name, row["number"]) for profile in sweep.profiles]
    are_chunks = all(sides[at]["chunk"].is_not_null().all() for at in (0, -1))

    def by_identity(hits: pl.DataFrame) -> dict[object, Row]:
        ranked = hits.with_columns(star=starred(hits, row)).sort(
            "star", descending=True, maintain_order=True
        )
        found: dict[object, Row] = {}
        for hit in ranked.iter_rows(named=True):
            by_chunk = are_chunks or row["by_evidence"]
            found.setdefault((hit["document"], by_chunk and (hit["chunk"], hit["star"])), hit)
        return found

    def named(hit: Row, to: Row | None = None) -> str:
        id_, text = hit["document"], " ".join((hit["text"] or "").split())
        title = "" if sweep.titles[id_] == id_ else clip(sweep.titles[id_], _TITLE_WIDTH)
        shown, ranks = clip(text, _CHUNK_WIDTH) or title, f" to {to['rank']}" if to else ""
        return (
            "*" * hit["star"] + id_ + (f' "{shown}"' if shown else "") + f" ({hit['rank']}{ranks})"
        )

    before, after = by_identity(sides[0]), by_identity(sides[-1])
    return {
        "went": [named(hit) for key, hit in before.items() if key not in after],
        "came": [named(hit) for key, hit in after.items() if key not in before],
        "moved": [
            named(hit, after[key])
            for key, hit in before.items()
            if after.get(key, hit)["rank"] != hit["rank"] and (hit["star"] or not row["labelled"])
        ],
    }


def _gone(check: Check, row: Row) -> list[str]:
    """One line, or none."""
    went = _came_and_went(check.sweep, row)["went"]
    return [some(went, 3)] if went else []


def _outcome(verdict: Verdict, top_k: int) -> str:
    text = verdict.status + (f" in {some(verdict.blocking_scopes)}" * (verdict.status in FAILING))
    text += "" if verdict.quality_known else f" ({QUALITY_UNKNOWN})"
    text += f"; {limit}" if (limit := broken_limit(verdict)) else ""
    if verdict.versus_baseline:
        text += f"; overall {overall_gap(verdict, top_k)}"
    return f"{text}; {verdict.rank_shifts:,} of {verdict.queries:,} queries have other hits."


def _headline(check: Check) -> str:
    earlier = "itself" if check.earlier_name == check.name else check.earlier_name
    outcome = _outcome(check.verdict, check.sweep.top_k)
    return f"The baseline, {check.name}, against {earlier} at {check.since}: {outcome}"


def _scope_rows(check: Check) -> list[list[str]]:
    """`overall`, then the failing scopes, then the others."""
    measure = f"{check.verdict.measure}@{check.sweep.top_k}"
    rows = [["scope", "status", "labelled", f"{measure} then", "now", "change"]]
    rows[0] += ["95% interval", "same first hit"]
    scopes = sorted(check.verdict.scopes(), key=lambda s: (s[0] != OVERALL, s[1] not in FAILING))
    for scope, status, group in scopes[:_CHECK_SCOPES]:
        versus = group.versus_baseline
        rows.append(
            [
                *(scope, status, f"{group.labelled} of {group.queries}"),
                *(number(group.baseline_score), number(group.score)),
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
    if check.changes.pages_moved:
        notes.append("labels that name a moved page by its old id count here; update them")
    if check.verdict.shorter_chunks:
        notes.append(SHORTER_CHUNKS)
    elif not check.verdict.quality_known:
        notes.append("quality is unknown; `graphloop label` settles whether this is a loss")
    if check.timing and check.verdict.gate == "latency":
        notes.append(f"the 95th percentile is {check.timing.p95_ms:,.0f} ms")
    return notes + check.notes
