"""`graphloop status`: where every namespace stands, from the ledger and the current reports."""

from pathlib import Path
from typing import NamedTuple

from graphrag.errors import InputError, some
from graphrag.evaluation.verdicts import Status, worst
from graphrag.io.files import read_json
from graphrag.io.profiles import profile_name
from graphrag.loop.experiment import Experiment
from graphrag.loop.history import HISTORY, History, build_history
from graphrag.loop.ledger import ACTIONS, LEDGER, Entry, read_ledger, stray_tags
from graphrag.loop.records import Iteration, read_action_report
from graphrag.loop.workspace import Workspace
from graphrag.report.layout import fold
from graphrag.report.status import Standings
from graphrag.report.summary import Summary
from graphrag.report.verdict import broken_limit, outcome_text

SUMMARY = Path("reports/summary.json")


class State(NamedTuple):
    namespaces: list[Standings]
    """The one that ran last comes first."""
    summary: Summary | None
    """That of the current iteration, unless it has yet to run."""
    notices: list[str]
    """Why the results may not be those of the inputs as they stand."""

    def worst_status(self) -> Status:
        """Of the profiles that were evaluated, and of the baseline since the last iteration."""
        outcomes = self.namespaces[0].history.current.outcomes.values()
        change = self.summary and self.summary.baseline_change
        return worst(
            [*(outcome.status for outcome in outcomes), *([change.status] if change else [])]
        )


def read_state(workspace: Workspace) -> State:
    ledger, summary = read_ledger(LEDGER), None
    past = [(entry.iteration, entry.report) for entry in ledger]
    if HISTORY.exists() and (current := read_json(HISTORY, History).current).number > len(past):
        past.append((current, read_action_report(ACTIONS)))
        summary = _read_summary()
    if not past:
        raise InputError("nothing has been evaluated here yet; run `dvc repro` first")
    iterations = [iteration for iteration, _ in past]
    last = {iteration.namespace: at for at, iteration in enumerate(iterations)}
    namespaces = [
        Standings(build_history(iterations[: at + 1], workspace.params.stale_after), past[at][1])
        for at in sorted(last.values(), reverse=True)
    ]
    stray = stray_tags(ledger, workspace.params.tag_prefix)
    notices = _staleness(workspace, ledger, iterations[-1]), stray and f"Mismatch: {stray}."
    return State(namespaces, summary, [notice for notice in notices if notice])


def grounds_for_promotion(workspace: Workspace, profile: str) -> list[str]:
    """What the last `dvc repro` showed of a profile, which is given by its name or its file."""
    name = profile_name(Path(profile)) if Path(profile).is_file() else profile
    summary = _read_summary() if SUMMARY.exists() else None
    if name == workspace.baseline:
        return []
    if summary is None or summary.baseline != workspace.baseline or name not in summary.profiles:
        return [
            f"Nothing shows a gain: {name} has not been evaluated against {workspace.baseline}."
        ]
    verdict = summary.profiles[name]
    found = broken_limit(verdict) or outcome_text(verdict, summary.baseline, summary.top_k)
    return fold(
        f"{'Last evaluated' if verdict.better else 'Nothing shows a gain'}: {name}: {found}."
    )


def _read_summary() -> Summary | None:
    try:
        return read_json(SUMMARY, Summary)
    except InputError:  # from an earlier release, until `dvc repro` has run
        return None


def _staleness(workspace: Workspace, ledger: list[Entry], current: Iteration) -> str | None:
    """What has changed since this iteration ran, if anything has."""
    params = workspace.params
    try:
        selection = Experiment.of(workspace).select_next(ledger, params)
    except InputError as error:  # the record is worth seeing even so, as before a `dvc pull`
        return f"Perhaps out of date: {error}."
    changes = selection.context.changes(current.context)
    if params.history_name() != current.namespace:
        changes.append("namespace")
    now = {profile.name: profile.fingerprint for profile in selection.active}
    then = {name: outcome.fingerprint for name, outcome in current.outcomes.items()}
    changes += [f"profile {name}" for name in sorted(now | then) if now.get(name) != then.get(name)]
    return f"Out of date: {some(changes)} changed since; run `dvc repro`." if changes else None
