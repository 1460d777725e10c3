"""Give each profile a status in every scope."""

from graphrag.stages import PathOption, aggregate, run_stage


def main(
    *,
    params: PathOption,
    table: PathOption,
    timing: PathOption,
    selection: PathOption,
    out: PathOption,
) -> None:
    aggregate(params=params, table=table, timing=timing, selection=selection, out=out)


if __name__ == "__main__":
    run_stage(main)
