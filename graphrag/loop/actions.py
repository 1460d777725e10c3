"""The action report: what to do about each evaluated profile, and which exclusions stand."""

from collections import Counter

from msgspec.structs import asdict, replace

from graphrag.loop.history import History
from graphrag.loop.records import Action, ActionReport, Recommendation, Standing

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
