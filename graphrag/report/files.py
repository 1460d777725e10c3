"""Writing a summary's files, the same for `graphloop eval` and for the pipeline."""

from pathlib import Path

from graphrag.evaluation.compare import Shifts
from graphrag.formats.syntax import write_json, write_text
from graphrag.loop.history import History
from graphrag.model import Sweep
from graphrag.report.html import render_html
from graphrag.report.summary import Summary
from graphrag.report.text import details, overview

SUMMARY_FILES = ("summary.json", "summary.txt", "report.html")


def write_summary(
    summary: Summary, sweep: Sweep, shifts: Shifts, history: History | None, folder: Path
) -> None:
    as_json, as_text, as_html = (folder / name for name in SUMMARY_FILES)
    write_json(as_json, summary)
    lines = overview(summary, history) + details(summary, sweep.queries, shifts)
    write_text(as_text, "\n".join(lines) + "\n")
    write_text(as_html, render_html(summary, sweep, shifts, history))
