"""Add the current statuses to the ledger's, for streaks and the stale queues."""

from graphrag.cli.running import PathOption, run_stage
from graphrag.evaluation.verdicts import Verdict
from graphrag.formats.syntax import read_json, write_json
from graphrag.loop.exclusion import Selection
from graphrag.loop.history import build_history, record
from graphrag.loop.ledger import read_ledger
from graphrag.loop.params import read_params


def main(
    *,
    params: PathOption,
    ledger: PathOption,
    selection: PathOption,
    verdicts: PathOption,
    out: PathOption,
) -> None:
    settings, past = read_params(params), [entry.iteration for entry in read_ledger(ledger)]
    chosen, found = read_json(selection, Selection), read_json(verdicts, dict[str, Verdict])
    current = record(len(past) + 1, settings.history_name(), chosen, found)
    write_json(out, build_history([*past, current], settings.stale_after))


if __name__ == "__main__":
    run_stage(main)
