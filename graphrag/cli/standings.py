"""`graphloop status`: where every namespace stands, from the ledger and the current reports."""

from graphrag.cli.inputs import from_params
from graphrag.errors import InputError
from graphrag.formats.profiles import fingerprint
from graphrag.formats.syntax import read_json
from graphrag.loop.advance import ACTIONS, HISTORY
from graphrag.loop.history import History, build_history
from graphrag.loop.ledger import LEDGER, read_ledger
from graphrag.loop.params import Params
from graphrag.loop.records import Iteration, read_action_report
from graphrag.phrasing import some
from graphrag.report.status import Standings


def read_standings(params: Params) -> list[Standings]:
    """The namespace that ran last comes first."""
    past = [(entry.iteration, entry.report) for entry in read_ledger(LEDGER)]
    if HISTORY.exists() and (current := read_json(HISTORY, History).current).number > len(past):
        past.append((current, read_action_report(ACTIONS)))
    if not past:
        raise InputError("nothing has been evaluated here yet; run `dvc repro` first")
    iterations = [iteration for iteration, _ in past]
    last = {iteration.namespace: at for at, iteration in enumerate(iterations)}
    return [
        Standings(build_history(iterations[: at + 1], params.stale_after), past[at][1])
        for at in sorted(last.values(), reverse=True)
    ]


def staleness(params: Params, current: Iteration) -> str | None:
    """What has changed since this iteration ran, if anything has."""
    try:
        experiment = from_params(params)
        changes = experiment.context().changes(current.context)
    except InputError as error:  # the record is worth seeing even so, as before a `dvc pull`
        return f"Perhaps out of date: {error}."
    changes += ["namespace"] * (params.history_name() != current.namespace)
    now = {p.name: fingerprint(p) for p in experiment.profiles if p.name not in current.skipped}
    then = {name: outcome.fingerprint for name, outcome in current.outcomes.items()}
    changes += [f"profile {name}" for name in sorted(now | then) if now.get(name) != then.get(name)]
    return f"Out of date: {some(changes)} changed since; run `dvc repro`." if changes else None
