"""Compare each run with the baseline, query by query."""

import numpy as np

from graphrag.cli.running import PathOption, run_stage
from graphrag.evaluation.compare import compare
from graphrag.formats.sweeps import load_sweep
from graphrag.report.shifts import write_shifts


def main(*, sweep: PathOption, shifts: PathOption, diffs: PathOption) -> None:
    runs = load_sweep(sweep)
    found = compare(runs)
    np.save(shifts, found)
    write_shifts(runs, found, diffs)


if __name__ == "__main__":
    run_stage(main)
