"""Record the baseline's results, and compare them with those of the last sealed iteration."""

from graphrag.stages import PathOption, baseline, run_stage


def main(
    *,
    params: PathOption,
    ledger: PathOption,
    index: PathOption,
    sweep: PathOption,
    out: PathOption,
    change: PathOption,
) -> None:
    baseline(params=params, ledger=ledger, index=index, sweep=sweep, out=out, change=change)


if __name__ == "__main__":
    run_stage(main)
