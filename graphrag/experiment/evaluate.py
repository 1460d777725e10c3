"""`evaluate`: profiles to runs to verdicts to a `Report`."""

import html
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from graphrag.errors import InputError
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Gate, Status, worst
from graphrag.experiment.design import Experiment
from graphrag.experiment.trace_folder import check_folder, claim_folder
from graphrag.formats import limits
from graphrag.formats.queries import queries_from, read_query_set
from graphrag.formats.syntax import convert
from graphrag.loop.exclusion import Selection
from graphrag.loop.judgment_log import read_judgments
from graphrag.loop.params import Count, Exclusion
from graphrag.loop.records import read_action_report
from graphrag.model import Query, Sweep
from graphrag.report.files import PER_QUERY_FILE, output_files, write_summary
from graphrag.report.html import render_html
from graphrag.report.inputs import ReportInputs
from graphrag.report.shifts import write_shifts
from graphrag.report.summary import Summary, summarise
from graphrag.report.text import overview
from graphrag.report.traces import write_traces
from graphrag.retrievers.collection import Collection, Documents
from graphrag.retrievers.registry import Registry, Source
from graphrag.retrievers.result_store import ResultStore

File = str | PathLike[str]


class Report:
    """The verdicts of one experiment. Print it, or in a notebook just name it."""

    def __init__(self, sweep: Sweep, experiment: Experiment, selection: Selection | None) -> None:
        self._sweep, self._selection = sweep, selection
        self._judgments, self._gate = experiment.judgments, experiment.gate
        self._index = experiment.collection.index if experiment.collection else None
        self._inputs = [Path(each.path) for each in experiment.retrievers if each.path]

    @cached_property
    def _table(self) -> PerQuery:
        return PerQuery.of(self._sweep, self._judgments)

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._sweep, aggregate(self._table, self._gate), self._selection)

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
    def status(self) -> Status:
        """The worst status of any profile."""
        return worst(verdict.status for verdict in self._summary.profiles.values())

    def save(self, folder: File) -> None:
        """Write the summaries, the page, the table, and each profile's run, trace and diff.

        What an earlier `save` wrote there is replaced. Any other file in the way is an InputError.
        """
        folder, names = Path(folder), output_files(run.name for run in self._sweep.runs)
        check_folder(folder, names)
        claim_folder(folder, names, self._inputs)
        with ThreadPoolExecutor(1) as aside:  # which writes while this thread judges the runs
            traces = aside.submit(write_traces, self._sweep, folder)
            shifts = aside.submit(write_shifts, self._table, folder)
            self._table.save(folder / PER_QUERY_FILE)
            write_summary(self._shown, folder)
            traces.result()
            shifts.result()

    def __repr__(self) -> str:
        return "\n".join(overview(self._summary))

    def _repr_html_(self) -> str:
        page = html.escape(render_html(self._shown))
        frame = 'title="graphloop report" sandbox="allow-scripts" width="100%" height="720"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


def evaluate(
    queries: File | Iterable[Query | dict[str, Any] | str],
    profiles: Mapping[str, Source],
    *,
    documents: Documents | None = None,
    baseline: str | None = None,
    top_k: int = 10,
    qrels: File | None = None,
    judgments: File | None = None,
    gate: Gate | Mapping[str, float] | None = None,
    action_report: File | None = None,
    checkpoints: File | None = None,
    scheduler: str | None = None,
) -> Report:
    """Run every profile on the queries, and compare it with the baseline in every scope.

    Args:
        queries: A file, or `Query` objects, dicts or strings.
        profiles: By name: a function `search(text, k)`, a `Profile`, a profile's or a run's file,
            or a dict of what a profile's file holds, in which "retriever" may be a function.
        documents: A file or folder, or `Document` objects or dicts. Graph profiles need them.
        baseline: The name of one of the profiles; by default the first.
        top_k: How many hits count.
        qrels: A file or folder of further labels, for queries that come from a file.
        judgments: The file that `graphloop label` keeps.
        gate: Thresholds, as under `gate` in params.yaml.
        action_report: Skip the profiles that this report excludes.
        checkpoints: A folder in which functions' results wait until all profiles have run, so that
            an interrupted call can be made again without repeating them. It serves profiles that
            are given as files, since an edit to a Python object can't be seen.
        scheduler: The address of a Dask cluster, for graph profiles and "parallel" functions.

    Raises:
        InputError: For bad input, and for an exception in a function of yours, which is its cause.
    """
    if not isinstance(profiles, Mapping) or not profiles:
        raise InputError('give the profiles as a dict by name, as {"production": search}')
    for name in profiles:
        if not isinstance(name, str) or Path(name).name != name or not name.strip("."):
            raise InputError(f"{name!r} can't name a profile's files; use text with no slash")
    if not isinstance(baseline, str | None):
        raise InputError(f"baseline is {type(baseline).__name__}; give the name of a profile")
    if isinstance(queries, (str, PathLike)):
        query_set, questions_file = read_query_set(queries, qrels), Path(queries)
    elif qrels:
        raise InputError('qrels go with a file of queries; give these queries "relevant" instead')
    else:
        query_set, questions_file = queries_from(queries), None
    if judgments:
        limits.check_file(Path(judgments), limits.TABLE_BYTES)
    experiment = Experiment(
        Registry(profiles.items()).all(next(iter(profiles)) if baseline is None else baseline),
        query_set,
        None if documents is None else Collection(documents, questions=questions_file),
        convert(top_k, Count, "top_k", "give a whole number from 1"),
        gate if isinstance(gate, Gate) else convert(gate or {}, Gate, "gate"),
        read_judgments(Path(judgments)) if judgments else {},
    )

    selection = None
    if action_report:
        path = Path(action_report)
        report = read_action_report(path)
        experiment.recognise({standing.fingerprint for standing in report.exclusions()})
        experiment.recognise({s.context.baseline for s in report.registry if s.context})
        selection = experiment.select(Exclusion(), (path.as_posix(), report))
    store = ResultStore(Path(checkpoints, ".graphloop-results"), "call") if checkpoints else None
    sweep = (experiment.only(selection) if selection else experiment).retrieve(store, scheduler)
    if store:
        store.clear()
    return Report(sweep, experiment, selection)
