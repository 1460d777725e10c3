"""The folder that a report is saved to, and each profile's files in it.

Those are its run in TREC's format, its trace with a line for each hit, its diff against the
baseline, and its rank-shift report. A list kept in the folder tells our files from the user's.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import polars as pl

from graphrag.errors import InputError, printable
from graphrag.evaluation.per_query import PerQuery
from graphrag.io import limits
from graphrag.io.files import convert, read_data, replace_json, write_text
from graphrag.io.qrels import escape
from graphrag.model import PARTS, ProfileInfo, Sweep
from graphrag.parallel import in_threads
from graphrag.profiles.labels import CHUNK_MARK
from graphrag.report.layout import query_line, trail

SUMMARY_FILES = ("summary.json", "summary.txt", "report.html")
PER_QUERY_FILE, TIMING_FILE = "per_query.parquet", "timing.json"
_FIRST = pl.col("first_difference")
_LIST = ".graphloop-files.json"


def run_path(profile: str) -> str:
    return f"runs/{profile}.trec"


def trace_path(profile: str) -> str:
    return f"traces/{profile}.jsonl"


def diff_path(profile: str) -> str:
    return f"diffs/{profile}.jsonl"


def rank_shift_path(profile: str) -> str:
    return f"rank-shifts/{profile}.txt"


def output_files(profiles: Iterable[str]) -> list[str]:
    """All that `Report.save` writes."""
    paths = run_path, trace_path, diff_path, rank_shift_path
    own = (path(name) for name in profiles for path in paths)
    return [*SUMMARY_FILES, PER_QUERY_FILE, TIMING_FILE, *own]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse to write these files over any that an earlier report did not write."""
    ours = _listed(folder)
    for name in names:
        path = folder / name
        if not _is_inside(folder, name) or (path.exists() and name not in ours):
            raise InputError(
                f"{path} is in the way, and graphloop did not write it; "
                "move it, or give another folder"
            )


def claim_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Delete what an earlier report wrote, bar this one's inputs, and list these files as ours."""
    needed = {path.resolve() for path in inputs}
    listed = _listed(folder)
    kept = {name for name in listed if (folder / name).resolve() in needed}
    stale = [folder / name for name in listed - kept if _is_inside(folder, name)]
    list(in_threads(partial(Path.unlink, missing_ok=True), stale))
    replace_json(folder / _LIST, sorted(kept.union(names)))


def _listed(folder: Path) -> set[str]:
    path = folder / _LIST
    if not path.exists():
        return set()
    return convert(read_data(path, limits.REPORT_BYTES), set[str], path, "give another folder")


def _is_inside(folder: Path, name: str) -> bool:
    """Without `..`, and through no symbolic link."""
    home = folder.resolve()
    return (home / name).resolve() == home / name and (home / name).is_relative_to(home)


def write_traces(sweep: Sweep, folder: Path) -> None:
    labels = [query.label for query in sweep.queries]
    columns = {
        "label": labels,
        "trec_label": list(map(escape, labels)),
        "trec_id": list(map(escape, sweep.titles)),
        "evidence": list(map(trail, sweep.paths)),
    }
    texts = {name: pl.Series(values, dtype=pl.String) for name, values in columns.items()}
    for path in run_path, trace_path:
        (folder / path("")).parent.mkdir(parents=True, exist_ok=True)
    runs = [(profile, sweep.hits_of(profile.name)) for profile in sweep.profiles]
    list(in_threads(partial(_write_trace, texts, folder), runs, "Writing"))


def _write_trace(
    texts: dict[str, pl.Series], folder: Path, run: tuple[ProfileInfo, pl.DataFrame]
) -> None:
    profile, hits = run
    hits = hits.cast({"score": pl.Float32}) if profile.is_graph else hits
    has_chunks = hits["chunk"].is_not_null().any()
    trace = hits.select(
        texts["label"].gather(hits["query"]).alias("label"),
        *("rank", pl.col("document").alias("id"), "score", *PARTS),
        texts["evidence"].gather(hits["steps"]).alias("evidence"),
        *(["start", "end", "text"] if has_chunks else []),
    )
    with (folder / trace_path(profile.name)).open("wb") as file:
        trace.write_ndjson(file)

    id_ = pl.lit(texts["trec_id"].gather(hits["document"].to_physical()))
    if not profile.is_graph or has_chunks:  # trec_eval refuses a document that comes twice
        is_first = pl.struct("query", "document").is_first_distinct()
        id_ = pl.when(is_first).then(id_).otherwise(id_ + CHUNK_MARK + pl.col("rank").cast(str))
    lines = hits.select(
        label=texts["trec_label"].gather(hits["query"]),
        zero=pl.lit("Q0"),
        id=id_,
        rank="rank",
        score=_in_trec_order().cast(hits.schema["score"]),
        name=pl.lit(escape(profile.name)),
    )
    with (folder / run_path(profile.name)).open("wb") as file:
        lines.write_csv(file, separator=" ", include_header=False, quote_style="never")


def _in_trec_order() -> pl.Expr:
    """Scores from which trec_eval gets the run's own order: its own, or else 1 / rank."""
    score, document = pl.col("score").cast(pl.Float32), pl.col("document").to_physical()
    is_tie_by_id = (score.shift() == score) & (document.shift() > document)
    follows = (pl.col("rank") == 1) | (score.shift() > score) | is_tie_by_id
    is_in_order = ~pl.col("query").is_in(pl.col("query").filter(~follows).implode())
    return pl.when(is_in_order).then("score").otherwise(1 / pl.col("rank"))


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
