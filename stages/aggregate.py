"""Give each profile a status in every scope."""

import numpy as np

from graphrag.cli.running import PathOption, run_stage
from graphrag.evaluation.aggregate import aggregate
from graphrag.formats.sweeps import load_sweep
from graphrag.formats.syntax import write_json
from graphrag.loop.params import read_params


def main(*, params: PathOption, sweep: PathOption, shifts: PathOption, out: PathOption) -> None:
    write_json(out, aggregate(load_sweep(sweep), np.load(shifts), read_params(params).gate))


if __name__ == "__main__":
    run_stage(main)
