"""A namespace's history: the ledger plus the current iteration, so a rerun never counts twice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from graphrag.evaluation.verdicts import FAILING, Status, Verdict
from graphrag.loop.exclusion import Selection
from graphrag.loop.stored import (
    FORMAT,
    Action,
    ActionReport,
    Iteration,
    Outcome,
    Recommendation,
    Standing,
)

HISTORY = Path("reports/history.json")
State = Status | Literal["skipped", "absent"]
MARKS: dict[State, str] = {
    "PASS": "P", "WARN": "W", "HARD-FAIL": "F", "too-small": "?", "skipped": "s", "absent": ".",
}  # fmt: skip
"""One letter for each, where iterations stand side by side."""


class Streaks(Struct, frozen=True):
    """One profile's record. Iterations that it sat out neither add to a streak nor end it."""

    status: State
    """In the last iteration."""
    streak: str | None
    """As `PASSx7`, up to its last evaluation; None if it never had one."""
    streak_length: int
    origin_streaks: dict[str, str]
    """The same for each scope that was failing then."""
    iterations: dict[int, State]
    edited_in: list[int]
    ndcg: dict[int, float] = {}
    """In each iteration that has the figure."""


class History(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    namespace: str
    iteration: int
    profiles: dict[str, Streaks]
    changes: dict[int, list[str]]
    """What differed, in an iteration, from the one before it."""
    stale_status_queue: list[str]
    stale_origin_queue: dict[str, dict[str, Status]]
    """For each profile, its origins: the scopes that have held a failing status long enough."""
    current: Iteration
    baselines: dict[int, str] = {}
    """The profile that was the baseline in each iteration."""


def record(
    number: int, namespace: str, selection: Selection, verdicts: Mapping[str, Verdict]
) -> Iteration:
    outcomes = {}
    for profile in selection.active:
        verdict = verdicts[profile.name]
        failing = {scope: status for scope, status, _ in verdict.scopes() if status in FAILING}
        outcomes[profile.name] = Outcome(
            profile.path,
            profile.fingerprint,
            verdict.status,
            failing,
            verdict.quality_known,
            verdict.better,
            verdict.quality.get(f"ndcg@{selection.context.top_k}"),
        )
    skipped = [skip.profile_name for skip in selection.skipped]
    return Iteration(
        number, namespace, selection.active[0].name, selection.context, outcomes, skipped
    )


def build_history(iterations: Sequence[Iteration], stale_after: int) -> History:
    """The history of the last iteration's namespace."""
    current = iterations[-1]
    own = [iteration for iteration in iterations if iteration.namespace == current.namespace]
    names = {name for iteration in own for name in (*iteration.outcomes, *iteration.skipped)}
    profiles, stale_status, stale_origin = {}, [], {}
    for name in sorted(names, key=lambda name: (name != current.baseline, name)):
        evaluated = [(i.number, i.outcomes[name]) for i in own if name in i.outcomes]
        recent = _since_edit([outcome for _, outcome in evaluated])
        length = _run_length([outcome.status for outcome in recent])
        origins = recent[0].failing_scopes if recent else {}
        held = {
            scope: _run_length([o.failing_scopes.get(scope) for o in recent]) for scope in origins
        }
        profiles[name] = Streaks(
            status=_state(name, current),
            streak=f"{recent[0].status}x{length}" if recent else None,
            streak_length=length,
            origin_streaks={scope: f"{origins[scope]}x{held[scope]}" for scope in origins},
            iterations={iteration.number: _state(name, iteration) for iteration in own},
            edited_in=[
                n for (_, a), (n, b) in pairwise(evaluated) if a.fingerprint != b.fingerprint
            ],
            ndcg={n: outcome.ndcg for n, outcome in evaluated if outcome.ndcg is not None},
        )
        if name in current.outcomes and origins:
            if _run_length([outcome.status in FAILING for outcome in recent]) >= stale_after:
                stale_status.append(name)
            if stale := {scope: origins[scope] for scope in origins if held[scope] >= stale_after}:
                stale_origin[name] = stale
    return History(
        namespace=current.namespace,
        iteration=current.number,
        profiles=profiles,
        changes={
            b.number: found for a, b in pairwise(own) if (found := b.context.changes(a.context))
        },
        stale_status_queue=stale_status,
        stale_origin_queue=stale_origin,
        current=current,
        baselines={iteration.number: iteration.baseline for iteration in own},
    )


def _state(name: str, iteration: Iteration) -> State:
    if name in iteration.outcomes:
        return iteration.outcomes[name].status
    return "skipped" if name in iteration.skipped else "absent"


def _since_edit(outcomes: list[Outcome]) -> list[Outcome]:
    """The evaluations of the profile as it last stood, newest first."""
    newest_first = outcomes[::-1]
    return newest_first[: _run_length([outcome.fingerprint for outcome in newest_first])]


def _run_length(values: Sequence[object]) -> int:
    """How many values, from the first, are equal."""
    return next((at for at, value in enumerate(values) if value != values[0]), len(values))


PROMOTION = "significantly better, no scope worse"


def recommend(history: History, previous: ActionReport | None) -> ActionReport:
    """`previous` is the report of the namespace's last sealed iteration."""
    current = history.current
    registry = (
        {standing.profile_name: standing for standing in previous.registry} if previous else {}
    )
    for name in registry.keys() & current.skipped:
        registry[name] = replace(registry[name], skips=registry[name].skips + 1)

    advice = []
    for name, outcome in current.outcomes.items():
        standing = registry.pop(name, None)
        if standing and (
            standing.fingerprint != outcome.fingerprint or outcome.status != "HARD-FAIL"
        ):
            standing = None  # edited, or it did better on retrial
        item = _advise(name, history, failed_retrial=standing is not None)
        if item is None:
            continue
        advice.append(item)
        if item.recommended_action == "exclude-candidate":
            first = standing or Standing(**asdict(item), source_iteration=current.number)
            registry[name] = replace(
                first,
                profile_path=outcome.path,
                streak=item.streak,
                last_verdict_iteration=current.number,
                context=current.context,
                skips=0,
            )
    return ActionReport(
        iteration=current.number,
        namespace=current.namespace,
        actions=dict(sorted(Counter(item.recommended_action for item in advice).items())),
        profiles=advice,
        registry=[registry[name] for name in sorted(registry)],
    )


def _advise(name: str, history: History, failed_retrial: bool) -> Recommendation | None:
    outcome, origins = history.current.outcomes[name], history.stale_origin_queue.get(name, {})
    hard = [scope for scope, status in origins.items() if status == "HARD-FAIL"]
    action: Action
    if name == history.current.baseline:  # which a limit on cost can fail, and nothing can skip
        return None
    if failed_retrial:
        failing = [
            scope for scope, status in outcome.failing_scopes.items() if status == "HARD-FAIL"
        ]
        action, reason, scopes = "exclude-candidate", "hard-fail on retrial", failing
    elif hard:
        action, reason, scopes = "exclude-candidate", "hard-fail origin streak", hard
    elif outcome.better:
        action, reason, scopes = "promote-candidate", PROMOTION, []
    elif origins:
        action, reason, scopes = "observe-candidate", "warn origin streak", list(origins)
    else:
        return None
    return Recommendation(
        profile_name=name,
        profile_path=outcome.path,
        recommended_action=action,
        action_reason=reason,
        blocking_scopes=scopes,
        quality_known=outcome.quality_known or not scopes,
        fingerprint=outcome.fingerprint,
        streak=history.profiles[name].streak,
    )
