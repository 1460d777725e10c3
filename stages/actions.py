"""Turn the streaks into actions, and carry the standing exclusions on."""

from graphrag.stages import PathOption, actions, run_stage


def main(*, ledger: PathOption, history: PathOption, out: PathOption) -> None:
    actions(ledger=ledger, history=history, out=out)


if __name__ == "__main__":
    run_stage(main)
