"""Turn the streaks into actions, and carry the standing exclusions on."""

from graphrag.cli.running import PathOption, run_stage
from graphrag.formats.syntax import read_json, write_json
from graphrag.loop.actions import recommend
from graphrag.loop.history import History
from graphrag.loop.ledger import latest, read_ledger


def main(*, ledger: PathOption, history: PathOption, out: PathOption) -> None:
    streaks = read_json(history, History)
    last = latest(read_ledger(ledger), streaks.namespace)
    write_json(out, recommend(streaks, last.report if last else None))


if __name__ == "__main__":
    run_stage(main)
