"""Write what a person reads, and the metrics and plots."""

import numpy as np

from graphrag.cli.running import PathOption, run_stage
from graphrag.evaluation.verdicts import Verdict
from graphrag.formats.sweeps import load_sweep
from graphrag.formats.syntax import read_json
from graphrag.loop.exclusion import Selection
from graphrag.loop.history import History
from graphrag.loop.records import read_action_report
from graphrag.report.files import write_summary
from graphrag.report.metrics import write_metrics
from graphrag.report.summary import summarise


def main(
    *,
    sweep: PathOption,
    shifts: PathOption,
    verdicts: PathOption,
    selection: PathOption,
    history: PathOption,
    actions: PathOption,
    reports: PathOption,
    metrics: PathOption,
) -> None:
    runs, streaks = load_sweep(sweep), read_json(history, History)
    found, chosen = read_json(verdicts, dict[str, Verdict]), read_json(selection, Selection)
    summary = summarise(runs, found, chosen, read_action_report(actions))
    write_summary(summary, runs, np.load(shifts), streaks, reports)
    write_metrics(summary, streaks, metrics)


if __name__ == "__main__":
    run_stage(main)
