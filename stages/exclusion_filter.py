"""Choose the profiles to evaluate. The list is written apart from the reasons for it."""

from graphrag.cli.inputs import from_params
from graphrag.cli.running import PathOption, run_stage
from graphrag.formats.syntax import write_json
from graphrag.loop.exclusion import select
from graphrag.loop.ledger import latest, read_ledger
from graphrag.loop.params import read_params


def main(
    *, params: PathOption, ledger: PathOption, active: PathOption, selection: PathOption
) -> None:
    settings = read_params(params)
    experiment = from_params(settings)
    last = latest(read_ledger(ledger), settings.history_name())
    report = (last.report_path.as_posix(), last.report) if last else None
    chosen = select(experiment.profiles, experiment.context(), settings.exclusion, report)
    write_json(active, chosen.active)
    write_json(selection, chosen)


if __name__ == "__main__":
    run_stage(main)
