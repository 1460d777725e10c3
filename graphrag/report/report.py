"""What `evaluate` returns."""

import html
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.judged import agreement
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Status, worst
from graphrag.io.files import write_json, write_text
from graphrag.loop.exclusion import Selection
from graphrag.loop.experiment import Experiment
from graphrag.model import Sweep
from graphrag.report.html import ReportInputs, render_html
from graphrag.report.outputs import (
    PER_QUERY_FILE,
    SUMMARY_FILES,
    TIMING_FILE,
    check_folder,
    claim_folder,
    output_files,
    write_shifts,
    write_traces,
)
from graphrag.report.summary import Summary, summarise
from graphrag.report.text import details, overview

File = str | PathLike[str]


class Report:
    """The verdicts of one experiment. Print it, or in a notebook just name it."""

    def __init__(self, sweep: Sweep, experiment: Experiment, selection: Selection | None) -> None:
        self._sweep, self._selection = sweep, selection
        self._judgments, self._gate = experiment.current_judgments(), experiment.gate
        self._index = experiment.collection.index if experiment.collection else None
        self._inputs = [Path(each.path) for each in experiment.retrievers if each.path]

    @cached_property
    def _table(self) -> PerQuery:
        return PerQuery.of(self._sweep, self._judgments, self._gate.relevant_from)

    @cached_property
    def _summary(self) -> Summary:
        verdicts = aggregate(self._table, self._gate, self._sweep.timing)
        agreed = agreement(self._judgments, self._gate.relevant_from)
        return summarise(self._sweep, self._table, agreed, verdicts, self._selection)

    @property
    def _shown(self) -> ReportInputs:
        return ReportInputs(self._summary, self._sweep, self._table, self._judgments, self._index)

    @property
    def summary(self) -> dict[str, Any]:
        """The data of summary.json."""
        return msgspec.json.decode(msgspec.json.encode(self._summary))

    @property
    def per_query(self) -> pl.DataFrame:
        """A row for each profile and query."""
        return self._table.frame.clone()

    @property
    def timing(self) -> dict[str, dict[str, float]]:
        """The data of timing.json: `p50_ms` and `p95_ms` for each function and fusion of one."""
        return msgspec.to_builtins(self._sweep.timing)

    @property
    def status(self) -> Status:
        """The worst status of any profile."""
        return worst(verdict.status for verdict in self._summary.profiles.values())

    def save(self, folder: File) -> None:
        """Write the summaries, the page, the table, and each profile's run, trace and diff.

        What an earlier `save` wrote there is replaced. Any other file in the way is an InputError.
        """
        folder, names = Path(folder), output_files(each.name for each in self._sweep.profiles)
        check_folder(folder, names)
        claim_folder(folder, names, self._inputs)
        with ThreadPoolExecutor(1) as aside:  # which writes while this thread judges the runs
            traces = aside.submit(write_traces, self._sweep, folder)
            shifts = aside.submit(write_shifts, self._table, folder)
            self._table.save(folder / PER_QUERY_FILE)
            write_json(folder / TIMING_FILE, self.timing)
            write_summary(self._shown, folder)
            traces.result()
            shifts.result()

    def __repr__(self) -> str:
        return "\n".join(overview(self._summary))

    def _repr_html_(self) -> str:
        page = html.escape(render_html(self._shown))
        frame = 'title="graphloop report" sandbox="allow-scripts" width="100%" height="720"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


def write_summary(inputs: ReportInputs, folder: Path) -> None:
    summary, history, table = inputs.summary, inputs.history, inputs.table
    as_json, as_text, as_html = (folder / name for name in SUMMARY_FILES)
    write_json(as_json, summary)
    write_text(as_text, "\n".join(overview(summary, history) + details(summary, table)) + "\n")
    write_text(as_html, render_html(inputs))
