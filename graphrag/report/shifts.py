"""For each profile: its diff against the baseline, and its rank-shift report."""

from pathlib import Path

import polars as pl

from graphrag.errors import printable
from graphrag.evaluation.per_query import PerQuery
from graphrag.io.files import write_text
from graphrag.model import PARTS
from graphrag.parallel import in_threads
from graphrag.report.layout import query_line

_FIRST = pl.col("first_difference")


def diff_path(profile: str) -> str:
    return f"diffs/{profile}.jsonl"


def rank_shift_path(profile: str) -> str:
    return f"rank-shifts/{profile}.txt"


def write_shifts(table: PerQuery, folder: Path) -> None:
    baseline = table.profiles[0]
    headings = [printable(query_line(query)) for query in table.queries]
    before = [printable(", ".join(hits)) for hits in table.rows(baseline)["hits"].to_list()]

    def write(name: str) -> None:
        rows = table.against_baseline(name)
        with (folder / diff_path(name)).open("wb") as file:
            _diffs(rows).write_ndjson(file)
        lists = pl.col("reasons", "hits").list.join(", ")
        entries = [
            f"\n{headings[at]}\n  from rank {rank}: {reasons}\n"
            f"  baseline: {before[at]}\n  profile:  {printable(after)}\n"
            for at, (rank, reasons, after) in enumerate(rows.select(_FIRST, lists).rows())
            if rank
        ]
        title = f"{name} against {baseline}: {len(entries)} of {len(rows)} queries shifted"
        write_text(folder / rank_shift_path(name), "".join([printable(title), "\n", *entries]))

    (folder / diff_path("")).parent.mkdir(parents=True, exist_ok=True)
    list(in_threads(write, table.profiles))


def _diffs(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        *("label", "cluster", "tags"),
        (pl.col("first_drift") != 1).alias("top1_agreement"),
        (_FIRST == 0).alias("stable_topk"),
        pl.when(_FIRST > 0).then(_FIRST),
        "reasons",
        *(f"{part}_delta" for part in PARTS),
        "baseline",
        profile="hits",
    )
