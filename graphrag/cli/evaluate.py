"""`graphloop eval`: one sweep without DVC, through the same calls as the stages."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graphrag.cli.inputs import Experiment
from graphrag.cli.trace_folder import check_folder, claim_folder
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.compare import compare
from graphrag.loop.exclusion import select
from graphrag.loop.params import Exclusion
from graphrag.loop.records import read_action_report
from graphrag.report.files import SUMMARY_FILES, write_summary
from graphrag.report.shifts import diff_path, rank_shift_path, write_shifts
from graphrag.report.summary import Summary, summarise
from graphrag.report.traces import run_path, trace_path, write_traces
from graphrag.retrieval.search import Index
from graphrag.retrieval.sweep import run_profiles


def evaluate(
    experiment: Experiment, folder: Path, action_report: Path | None, scheduler: str | None
) -> Summary:
    """Nothing in `folder` is touched until every profile has run."""
    report = (
        (action_report.as_posix(), read_action_report(action_report)) if action_report else None
    )
    selection = select(experiment.profiles, experiment.context(), Exclusion(), report)
    active = {profile.name for profile in selection.active}
    profiles = [profile for profile in experiment.profiles if profile.name in active]
    paths = run_path, trace_path, diff_path, rank_shift_path
    names = [*SUMMARY_FILES, *(path(profile.name) for profile in profiles for path in paths)]
    check_folder(folder, names)

    index = Index.from_dataset(experiment.dataset) if experiment.dataset else None
    sweep = run_profiles(index, experiment.queries, profiles, experiment.top_k, scheduler)
    shifts = compare(sweep)
    summary = summarise(sweep, aggregate(sweep, shifts, experiment.gate), selection, None)

    claim_folder(folder, names, [Path(p.path) for p in experiment.profiles if p.path])
    with ThreadPoolExecutor(1) as aside:
        traces = aside.submit(write_traces, sweep, folder)
        write_shifts(sweep, shifts, folder)
        write_summary(summary, sweep, shifts, None, folder)
        traces.result()
    return summary
