"""A function for each stage of a workspace's dvc.yaml.

This is all that a workspace's own files import, so these names and arguments are kept from release
to release. Each stage is a process of its own, and imports only what it needs.
"""

from dataclasses import replace
from pathlib import Path

from graphrag.cli.running import PathOption, run_stage

__all__ = [
    "PathOption",
    "actions",
    "aggregate",
    "baseline",
    "compare",
    "exclusion_filter",
    "history",
    "index",
    "library",
    "report",
    "retrieve",
    "run_stage",
]


def library(*, params: Path, hashes: Path) -> None:
    """Hash what DVC can't watch by a path: the library, users' code, models and optional files."""
    from graphrag.errors import printable
    from graphrag.loop.params import read_params
    from graphrag.loop.privacy import stop_pushing_if_private
    from graphrag.loop.watching import write_hashes
    from graphrag.loop.workspace import Workspace

    workspace = Workspace(read_params(params))
    inputs = workspace.input_files()
    write_hashes(workspace, inputs, hashes)
    for line in stop_pushing_if_private(inputs):
        print(printable(line))


def index(*, params: Path, out: Path) -> None:
    """Index the corpus: its terms and its graph. The commands then find it in the user's cache."""
    from graphrag.index.store import rebuilt_tables, save_tables
    from graphrag.loop.params import read_params

    settings = read_params(params)
    tables, _ = rebuilt_tables(Path(settings.dataset), settings.document_columns)
    save_tables(tables, out)


def exclusion_filter(
    *, params: Path, ledger: Path, active: Path, selection: Path, numbering: Path
) -> None:
    """Choose the profiles to evaluate. The list is written apart from the reasons for it."""
    from graphrag.io.files import write_json
    from graphrag.loop.experiment import Experiment, Plan
    from graphrag.loop.ledger import read_ledger
    from graphrag.loop.numbering import check_numbering
    from graphrag.loop.params import read_params
    from graphrag.loop.workspace import Workspace

    workspace, entries = Workspace(read_params(params)), read_ledger(ledger)
    experiment = Experiment.in_stage(workspace)
    queries, source = workspace.queries.queries, workspace.params.queries
    write_json(numbering, check_numbering(queries, experiment.retrievers, source, numbering))
    chosen = experiment.select_next(entries, workspace.params)
    write_json(active, Plan.of(experiment.only(chosen), entries))
    write_json(selection, chosen)


def retrieve(
    *, params: Path, index: Path, active: Path, sweep: Path, traces: Path, timing: Path
) -> None:
    """Run every active profile on the queries."""
    from graphrag.io.files import read_json, write_json
    from graphrag.io.sweeps import save_sweep
    from graphrag.loop.experiment import Experiment, Plan, iteration_store
    from graphrag.loop.params import read_params
    from graphrag.loop.workspace import Workspace
    from graphrag.report.outputs import write_traces

    plan, settings = read_json(active, Plan), read_params(params)
    store = iteration_store(plan.iteration) if plan.iteration else None
    experiment = Experiment.in_stage(Workspace(settings), plan.profiles, index)
    runs = experiment.retrieve(store, settings.scheduler)
    save_sweep(runs, sweep)
    write_traces(runs, traces)
    write_json(timing, runs.timing)


def compare(*, params: Path, index: Path, sweep: Path, table: Path, diffs: Path) -> None:
    """Compare each run with the baseline's, query by query."""
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.io.sweeps import load_sweep
    from graphrag.loop.params import read_params
    from graphrag.loop.workspace import Workspace
    from graphrag.report.outputs import write_shifts

    settings = read_params(params)
    judgments = Workspace(settings).current_judgments(index)
    rows = PerQuery.of(load_sweep(sweep), judgments, settings.gate.relevant_from)
    rows.save(table)
    write_shifts(rows, diffs)


def aggregate(*, params: Path, table: Path, timing: Path, selection: Path, out: Path) -> None:
    """Give each profile a status in every scope."""
    from graphrag.evaluation.aggregate import aggregate
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.io.files import read_json, write_json
    from graphrag.loop.exclusion import Selection
    from graphrag.loop.params import read_params
    from graphrag.model import Timing

    times, tried = read_json(timing, dict[str, Timing]), read_json(selection, Selection).tried
    write_json(out, aggregate(PerQuery.load(table), read_params(params).gate, times, tried=tried))


def baseline(
    *, params: Path, ledger: Path, index: Path, sweep: Path, out: Path, change: Path
) -> None:
    """Record the baseline's results, and compare them with those of the last sealed iteration."""
    from graphrag.io.files import write_json
    from graphrag.io.sweeps import load_sweep
    from graphrag.labelling.judgment_log import read_judgments
    from graphrag.loop.ledger import latest, read_ledger
    from graphrag.loop.params import read_params
    from graphrag.loop.regression import change_since, record_baseline
    from graphrag.loop.workspace import Workspace

    settings, runs = read_params(params), load_sweep(sweep)
    collection = Workspace(settings).collection(index)
    judgments = read_judgments(Path(settings.judgments))
    now = record_baseline(runs, collection, judgments, settings.queries)
    last = latest(read_ledger(ledger), settings.history_name())
    write_json(out, now)
    write_json(change, last and change_since(last, now, runs, collection, judgments, settings.gate))


def history(*, params: Path, ledger: Path, selection: Path, verdicts: Path, out: Path) -> None:
    """Add the current statuses to the ledger's, for streaks and the stale queues."""
    from graphrag.evaluation.verdicts import Verdict
    from graphrag.io.files import read_json, write_json
    from graphrag.loop.exclusion import Selection
    from graphrag.loop.history import build_history, record
    from graphrag.loop.ledger import read_ledger
    from graphrag.loop.params import read_params

    settings, past = read_params(params), [entry.iteration for entry in read_ledger(ledger)]
    chosen, found = read_json(selection, Selection), read_json(verdicts, dict[str, Verdict])
    current = record(len(past) + 1, settings.history_name(), chosen, found)
    write_json(out, build_history([*past, current], settings.stale_after))


def actions(*, ledger: Path, history: Path, out: Path) -> None:
    """Turn the streaks into actions, and carry the standing exclusions on."""
    from graphrag.io.files import read_json, write_json
    from graphrag.loop.history import History, recommend
    from graphrag.loop.ledger import latest, read_ledger

    streaks = read_json(history, History)
    last = latest(read_ledger(ledger), streaks.namespace)
    write_json(out, recommend(streaks, last.report if last else None))


def report(
    *,
    params: Path,
    index: Path,
    sweep: Path,
    timing: Path,
    table: Path,
    verdicts: Path,
    change: Path,
    selection: Path,
    history: Path,
    actions: Path,
    reports: Path,
    metrics: Path,
) -> None:
    """Write what a person reads, and the metrics and plots. End with the verdict."""
    from graphrag.evaluation.judged import agreement
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.evaluation.verdicts import BaselineChange, Verdict
    from graphrag.io.files import read_json
    from graphrag.io.sweeps import load_sweep
    from graphrag.loop.exclusion import Selection
    from graphrag.loop.history import History
    from graphrag.loop.params import read_params
    from graphrag.loop.stored import read_action_report
    from graphrag.loop.workspace import Workspace
    from graphrag.model import Timing
    from graphrag.report.html import ReportInputs
    from graphrag.report.metrics import write_metrics
    from graphrag.report.report import write_summary
    from graphrag.report.summary import summarise
    from graphrag.report.text import closing_lines
    from graphrag.search.index import Index

    runs = replace(load_sweep(sweep), timing=read_json(timing, dict[str, Timing]))
    streaks = read_json(history, History)
    workspace, rows = Workspace(read_params(params)), PerQuery.load(table)
    judgments = workspace.current_judgments(index)
    summary = summarise(
        runs,
        rows,
        agreement(judgments, workspace.params.gate.relevant_from),
        read_json(verdicts, dict[str, Verdict]),
        read_json(selection, Selection),
        read_action_report(actions),
        read_json(change, BaselineChange | None),  # type: ignore[arg-type]
    )
    inputs = ReportInputs(summary, runs, rows, judgments, Index.open(index), streaks)
    write_summary(inputs, reports)
    write_metrics(summary, streaks, metrics)
    print("\n".join(closing_lines(summary, streaks, reports)))
