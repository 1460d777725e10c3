"""For each profile: its diff against the baseline, and its rank-shift report."""

from pathlib import Path

import polars as pl

from graphrag.evaluation.per_query import PerQuery
from graphrag.formats.syntax import write_text
from graphrag.model import PARTS
from graphrag.phrasing import printable
from graphrag.report.layout import query_line

_FIRST = pl.col("first_difference")


def diff_path(profile: str) -> str:
    return f"diffs/{profile}.jsonl"


def rank_shift_path(profile: str) -> str:
    return f"rank-shifts/{profile}.txt"


def write_shifts(table: PerQuery, folder: Path) -> None:
    headings = pl.Series([printable(query_line(query)) for query in table.queries])
    for name in table.profiles:
        rows = table.against_baseline(name)
        write_text(folder / diff_path(name), _diffs(rows).write_ndjson())
        moved = rows.with_columns(heading=headings).filter(_FIRST > 0)
        title = f"{name} against {table.profiles[0]}: {len(moved)} of {len(rows)} queries shifted"
        write_text(folder / rank_shift_path(name), printable(title) + "\n" + _entries(moved))


def _diffs(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        *("label", "cluster", "tags"),
        (_FIRST != 1).alias("top1_agreement"),
        (_FIRST == 0).alias("stable_topk"),
        pl.when(_FIRST > 0).then(_FIRST),
        "reasons",
        *(f"{part}_delta" for part in PARTS),
        "baseline",
        profile="hits",
    )


def _entries(moved: pl.DataFrame) -> str:
    lists = pl.col("reasons", "baseline", "hits").list.join(", ")
    return "".join(
        f"\n{heading}\n  from rank {rank}: {reasons}\n"
        f"  baseline: {printable(before)}\n  profile:  {printable(after)}\n"
        for heading, rank, reasons, before, after in moved.select("heading", _FIRST, lists).rows()
    )
