"""Run every active profile on the queries."""

from graphrag.stages import PathOption, retrieve, run_stage


def main(
    *,
    params: PathOption,
    index: PathOption,
    active: PathOption,
    sweep: PathOption,
    traces: PathOption,
    timing: PathOption,
) -> None:
    retrieve(params=params, index=index, active=active, sweep=sweep, traces=traces, timing=timing)


if __name__ == "__main__":
    run_stage(main)
