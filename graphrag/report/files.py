"""Writing a summary's files, the same for `Report.save` and for the pipeline."""

from collections.abc import Iterable
from pathlib import Path

from graphrag.io.files import write_json, write_text
from graphrag.report.html import ReportInputs, render_html
from graphrag.report.shifts import diff_path, rank_shift_path
from graphrag.report.text import details, overview
from graphrag.report.traces import run_path, trace_path

SUMMARY_FILES = ("summary.json", "summary.txt", "report.html")
PER_QUERY_FILE, TIMING_FILE = "per_query.parquet", "timing.json"


def output_files(profiles: Iterable[str]) -> list[str]:
    """All that `Report.save` writes."""
    paths = run_path, trace_path, diff_path, rank_shift_path
    own = (path(name) for name in profiles for path in paths)
    return [*SUMMARY_FILES, PER_QUERY_FILE, TIMING_FILE, *own]


def write_summary(inputs: ReportInputs, folder: Path) -> None:
    summary, history, table = inputs.summary, inputs.history, inputs.table
    as_json, as_text, as_html = (folder / name for name in SUMMARY_FILES)
    write_json(as_json, summary)
    write_text(as_text, "\n".join(overview(summary, history) + details(summary, table)) + "\n")
    write_text(as_html, render_html(inputs))
