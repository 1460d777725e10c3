"""Give each profile a status in every scope."""

from graphrag.stages import PathOption, aggregate, run_stage


def main(*, params: PathOption, table: PathOption, timing: PathOption, out: PathOption) -> None:
    aggregate(params=params, table=table, timing=timing, out=out)


if __name__ == "__main__":
    run_stage(main)
