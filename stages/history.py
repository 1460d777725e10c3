"""Add the current statuses to the ledger's, for streaks and the stale queues."""

from graphrag.stages import PathOption, history, run_stage


def main(
    *,
    params: PathOption,
    ledger: PathOption,
    selection: PathOption,
    verdicts: PathOption,
    out: PathOption,
) -> None:
    history(params=params, ledger=ledger, selection=selection, verdicts=verdicts, out=out)


if __name__ == "__main__":
    run_stage(main)
