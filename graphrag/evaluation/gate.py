"""From a scope's figures to its status. Labelled questions go by quality, the rest by drift."""

from typing import NamedTuple

from graphrag.evaluation.verdicts import (
    FAILING,
    STATUSES,
    Difference,
    Drift,
    Gate,
    GateName,
    Status,
)

DRIFT_DEPTH = 3
"""Drift looks at this many ranks. Below them, harmless profiles swap hits all the time."""
FEWEST_QUESTIONS = 2
ENOUGH_LABELS = 10
"""From this many labelled questions, showing no loss outweighs drift."""
MANY_HALF_JUDGED = 0.25
"""Where over this share of the judged questions is left out, the rest are no fair sample."""
SMALL_SCOPE = 0.25
"""Under this share of the questions, drift must be beyond chance to fail a scope."""
_DRIFT_ALPHA = 0.05


class Findings(NamedTuple):
    """What is known of one profile in one scope."""

    questions: int
    shifted: bool
    versus: Difference | None
    at_best: Difference | None
    """The same, if the unjudged hits in pooled labels should all prove relevant."""
    sequential: bool
    """Whether labels came from `graphloop label`, which looks at the result after every answer."""
    drift: Drift | None
    self_selected: bool
    """Whether the judged questions count only because this profile kept to hits already judged."""


class Ruling(NamedTuple):
    status: Status
    gate: GateName
    needs_labels: bool
    """Whether the status is a failing one that only labels can confirm or clear."""


def rule(scope: Findings, overall: Findings, same_kind: bool, gate: Gate) -> Ruling:
    """`same_kind` is whether the profile and the baseline are one kind of retriever."""
    if scope.questions < FEWEST_QUESTIONS:
        return Ruling("too-small", "quality" if scope.versus else "drift", False)
    quality, drift = _by_quality(scope, gate), _by_drift(scope.drift, overall.questions, gate)
    if drift == "HARD-FAIL" and (not same_kind or _labels_excuse_drift(scope, overall, gate)):
        drift = "WARN"
    unclear_loss = scope.versus is not None and scope.versus.delta < -gate.tolerance
    if drift == "PASS" and unclear_loss:  # which steady hits on other questions don't explain away
        return quality
    if STATUSES.index(drift) > STATUSES.index(quality.status):
        return Ruling(drift, "drift", drift in FAILING)
    return quality


def p_value(found: Difference, sequential: bool) -> float:
    """Corrected across scopes, and for repeated looks if there were any."""
    return max(found.p_corrected, found.p_sequential) if sequential else found.p_corrected


def shows_harm(scope: Findings, gate: Gate) -> bool:
    """Whether the labels give even a weak sign of loss."""
    found = scope.versus
    return found is not None and (
        _by_test(found, scope.sequential, gate) != "PASS"
        or (found.delta < 0 and found.p_value < gate.hard_fail_p)
    )


def _labels_excuse_drift(scope: Findings, overall: Findings, gate: Gate) -> bool:
    """Enough labels show no loss. If only the questions that hardly moved count, they must gain."""
    found = overall.versus
    if found is None or found.questions < ENOUGH_LABELS:
        return False
    if scope.self_selected or overall.self_selected:
        return found.delta > 0 and p_value(found, overall.sequential) < gate.hard_fail_p
    return _by_quality(overall, gate).status == "PASS"


def _by_quality(scope: Findings, gate: Gate) -> Ruling:
    if scope.versus is None or scope.at_best is None:
        return Ruling("too-small", "drift", False)
    status, at_best = (_by_test(d, scope.sequential, gate) for d in (scope.versus, scope.at_best))
    if STATUSES.index(at_best) < STATUSES.index(status):
        return Ruling("WARN", "quality", True)
    if status == "PASS" and scope.versus.too_small_to_tell and scope.shifted:
        status = "too-small"
    return Ruling(status, "quality", False)


def _by_test(found: Difference, sequential: bool, gate: Gate) -> Status:
    if found.delta >= -gate.tolerance:
        return "PASS"
    if p_value(found, sequential) < gate.hard_fail_p:
        return "HARD-FAIL"
    # No test can speak for a handful of queries, but losing nearly all of them deserves a look.
    swept = found.wins == 0 and found.losses >= max(2, 3 * found.ties)
    return "WARN" if found.p_corrected < gate.warn_p or swept else "PASS"


def _by_drift(drift: Drift | None, all_questions: int, gate: Gate) -> Status:
    if drift is None or drift.questions < FEWEST_QUESTIONS:
        return "too-small"
    is_small = drift.questions < SMALL_SCOPE * all_questions

    def fails(share: float, least: float) -> bool:
        return share < least and (not is_small or _upper_bound(share, drift.questions) < least)

    top1, stable = drift.top1_agreement, drift.stable_top3
    if drift.shifted >= 2 and (
        fails(top1, gate.hard_fail_top1) or fails(stable, gate.hard_fail_stable)
    ):
        return "HARD-FAIL"
    return "WARN" if top1 < gate.warn_top1 or stable < gate.warn_stable else "PASS"


def _upper_bound(share: float, count: int) -> float:
    """Clopper and Pearson's one-sided confidence bound."""
    from scipy.special import betaincinv

    return float(betaincinv(share * count + 1, (1 - share) * count, 1 - _DRIFT_ALPHA))
