"""Why a profile is skipped and what to do about it, for the page, `status` and summary.txt."""

import shlex
from itertools import takewhile
from typing import NamedTuple

from graphrag.errors import some
from graphrag.evaluation.verdicts import OVERALL
from graphrag.loop.exclusion import Skipped
from graphrag.loop.history import History
from graphrag.loop.stored import Recommendation, Standing
from graphrag.report.layout import Item

_STREAK = "hard-fail origin streak"
_PLAIN_REASONS = {
    _STREAK: "it kept failing",
    "hard-fail on retrial": "it failed again when it was retried",
    "warn origin streak": "it keeps getting WARN",
}
"""For each `action_reason` that is not a plain phrase already."""


class NextStep(NamedTuple):
    purpose: str
    command: str = ""
    """Quoted for a POSIX shell."""


class Advice(NamedTuple):
    profile: str
    why: str
    steps: list[NextStep]

    def item(self) -> Item:
        return f"{self.profile}: {self.why}", self.steps


def advise(skip: Skipped | Standing, history: History | None) -> Advice:
    """Without a history, the profile was left out of one `eval` by an action report."""
    name = skip.profile_name
    if skip.recommended_action == "always-skip":
        return advise_listed(name, history)
    why = f"{_since(name, history, skip.source_iteration)}: {grounds(skip, history)}."
    if history is None:
        return Advice(name, why, [NextStep("To try it again, leave out the action report.")])
    steps = [_to_see(name)]
    if skip.quality_known is False:
        label = shlex.join(["graphloop", "label", "--profile", name])
        steps.append(NextStep("To settle whether that is a loss, judge its hits:", label))
    retry = (
        f"To try it again, edit {skip.profile_path or 'it'} or add it to exclusion.always_keep "
        "in params.yaml, and run"
    )
    steps.append(NextStep(retry, "dvc repro"))
    if (number := skip.source_iteration) and number < history.iteration:
        tag = f"the git tag of iteration {number} (by default, iter{number})"
        steps.append(NextStep(f"The report that excluded it is at {tag}."))
    return Advice(name, why, steps)


def advise_listed(name: str, history: History | None) -> Advice:
    why = f"{_since(name, history, None)}: it is listed in exclusion.always_skip in params.yaml."
    retry = NextStep("To try it again, take it off that list and run", "dvc repro")
    return Advice(name, why, [_to_see(name), retry])


def command_on(verb: str, profile: str) -> str:
    return shlex.join(["graphloop", verb, *["--"] * profile.startswith("-"), profile])


def grounds(item: Skipped | Recommendation, history: History | None = None) -> str:
    """As `it failed 3 times running in cluster:billing`."""
    text = _PLAIN_REASONS.get(item.action_reason, item.action_reason or "a report excludes it")
    if item.action_reason == _STREAK and (times := _failures_running(item, history)) > 1:
        text = f"it failed {times} times running"
    groups = [scope for scope in item.blocking_scopes if scope != OVERALL]
    if OVERALL in item.blocking_scopes:
        text += " on the whole query set" + " and" * bool(groups)
    if groups:
        text += f" in {some(groups)}"
    if item.quality_known is False:
        text += " (its hits changed, and no labels say whether they got worse)"
    return text


def _failures_running(item: Skipped | Recommendation, history: History | None) -> int:
    """In all of its blocking scopes, up to its last evaluation; 0 where that is not known."""
    record = history.profiles.get(item.profile_name) if history else None
    streaks = [record.origin_streaks.get(s, "") if record else "" for s in item.blocking_scopes]
    return min((int(streak.partition("HARD-FAILx")[2] or 0) for streak in streaks), default=0)


def _since(name: str, history: History | None, excluded_in: int | None) -> str:
    states = history.profiles[name].iterations if history and name in history.profiles else {}
    if skipped := list(takewhile(lambda number: states[number] == "skipped", reversed(states))):
        return f"Skipped since iteration {skipped[-1]}"
    return f"Excluded in iteration {excluded_in}" if excluded_in else "Skipped"


def _to_see(name: str) -> NextStep:
    return NextStep("To see the questions that it changes:", command_on("diff", name))
