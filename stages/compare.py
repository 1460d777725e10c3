"""Compare each run with the baseline's, query by query."""

from graphrag.stages import PathOption, compare, run_stage


def main(
    *,
    params: PathOption,
    index: PathOption,
    sweep: PathOption,
    table: PathOption,
    diffs: PathOption,
) -> None:
    compare(params=params, index=index, sweep=sweep, table=table, diffs=diffs)


if __name__ == "__main__":
    run_stage(main)
