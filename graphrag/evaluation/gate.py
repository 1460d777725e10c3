"""From what is known of a profile in a scope to its status and its outcome.

Labelled questions go by quality, and the rest by drift. docs/gates.md has the rules in words.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from graphrag.evaluation.verdicts import (
    FAILING,
    OVERALL,
    STATUSES,
    TAG,
    Difference,
    Drift,
    Gate,
    GateName,
    Outcome,
    Status,
)

DRIFT_DEPTH = 3
"""Drift looks at this many ranks. Below them, harmless profiles swap hits all the time."""
FEWEST_QUESTIONS = 2
ENOUGH_LABELS = 10
"""From this many labelled questions, showing no loss outweighs drift in a sweep."""
SMALL_SCOPE = 0.25
"""Under this share of the questions, drift must be beyond chance to fail a scope."""
LARGE_LOSS = 0.2
"""A profile is neither better nor level until every cluster is known to lose less than this."""
_RARE_LOSS = 1.5
"""By the rule of three, n questions may all miss what costs 3 / n of them half their score."""
TYPICAL_JUDGMENTS = 400
"""About what settles a comparison, for one of which nothing is known yet."""
_DRIFT_ALPHA = 0.05
_ONE_SIDED_Z, _TWO_SIDED_Z, _SEQUENTIAL_Z = 1.645, 1.96, 2.81


class Comparison(NamedTuple):
    """A scope's paired test: as it stands, and at the worst and best for its ungraded hits."""

    versus: Difference
    at_worst: Difference
    at_best: Difference
    sequential: bool
    """Whether grades came from `graphloop label`, which stops when it likes the result."""
    doubt: float
    """The standard error of the gap on these very questions, which judging them all would end."""
    sampled: int = 0
    """How many judgments it rests on, if it is an estimate."""

    def p_value(self, found: Difference) -> float:
        """Corrected across scopes, and for repeated looks if there were any."""
        return max(found.p_corrected, found.p_sequential) if self.sequential else found.p_corrected


class Findings(NamedTuple):
    """What is known of one profile in one scope."""

    questions: int
    shifted: bool
    ungraded: int
    """How many of the hits that make the gap could still be judged."""
    labels: Comparison | None
    sample: Comparison | None
    """The estimate for all of its questions, which takes the labels into account too."""
    drift: Drift | None

    @property
    def comparison(self) -> Comparison | None:
        return self.sample or self.labels


class Decision(NamedTuple):
    status: Status
    gate: GateName
    needs_labels: bool = False
    """Whether the status is a failing one that only labels can confirm or clear."""


def worst_of(*decisions: Decision) -> Decision:
    """The first of those with the worst status."""
    return max(decisions, key=lambda decision: STATUSES.index(decision.status))


@dataclass(frozen=True)
class Rules:
    """The gates, as they apply to one profile."""

    gate: Gate
    scopes: Mapping[str, Findings]
    drift_can_fail: bool
    """False where other hits are the very purpose of the profile."""
    fail_closed: bool
    """For what ships: a change fails unless grades show that it does no harm."""

    @property
    def overall(self) -> Findings:
        return self.scopes[OVERALL]

    def decide(self, scope: Findings) -> Decision:
        if scope.questions < FEWEST_QUESTIONS:
            return Decision("too-small", "quality" if scope.comparison else "drift")
        if self._is_settled:
            return self._by_quality(scope, scope.sample)
        quality = worst_of(*(self._by_quality(scope, c) for c in (scope.sample, scope.labels)))
        drift, found = self._by_drift(scope), scope.comparison
        if drift == "HARD-FAIL" and not self.fail_closed and self._excuses_drift():
            drift = "WARN"
        if drift == "PASS" and found and found.versus.delta < -self.gate.tolerance:
            return quality  # steady hits on other questions don't explain an unclear loss away
        return worst_of(quality, Decision(drift, "drift", drift in FAILING))

    def outcome(self, scope: Findings) -> Outcome:
        if not scope.shifted:
            return "level"
        if (found := scope.comparison) is None:
            return "open"
        if any(self._by_test(c, c.at_best) == "HARD-FAIL" for c in self._comparisons(scope)):
            return "worse"
        if found.at_worst.delta > 0 and found.p_value(found.at_worst) < self.gate.hard_fail_p:
            return "better"
        unseen = max(_TWO_SIDED_Z * found.doubt, _RARE_LOSS / found.versus.questions)
        ends = -found.at_worst.interval[0], found.at_best.interval[1]
        is_close = max(*ends, abs(found.versus.delta) + unseen) <= self.gate.tolerance
        return "level" if is_close else "open"

    @cached_property
    def harmed(self) -> list[str]:
        """The scopes with even a weak sign of loss."""

        def shows_harm(found: Comparison) -> bool:
            best = found.at_best
            is_loss = best.delta < 0 and best.p_value < self.gate.hard_fail_p
            return is_loss or self._by_test(found, best) != "PASS"

        return [n for n, s in self.scopes.items() if any(map(shows_harm, self._comparisons(s)))]

    @cached_property
    def unproven(self) -> list[str]:
        """The clusters that may yet hide a large loss. One known in full goes by its test."""

        def is_proven(scope: Findings) -> bool:
            if (found := scope.comparison) is None:
                return not scope.ungraded
            is_known = not scope.ungraded and found.at_worst.delta == found.versus.delta
            return is_known or found.at_worst.delta - _ONE_SIDED_Z * found.doubt > -LARGE_LOSS

        return [n for n, s in self.scopes.items() if not n.startswith(TAG) and not is_proven(s)]

    def judgments_to_go(self, scope: Findings, only_large_loss: bool = False) -> int:
        """To settle the scope, or just to rule out a large loss, if its gap stays as it seems.

        A sample's variance falls as 1 / its size, and is 0 once it leaves nothing out.
        """
        found = scope.sample
        if found is None or not found.doubt or not found.sampled or not scope.ungraded:
            return min(scope.ungraded, TYPICAL_JUDGMENTS)
        gap, whole = found.versus.delta, found.sampled + scope.ungraded
        error = max(abs(gap) / _SEQUENTIAL_Z, (self.gate.tolerance - abs(gap)) / _TWO_SIDED_Z)
        allowed = error**2 - max(found.versus.standard_error**2 - found.doubt**2, 0)
        if only_large_loss:
            allowed = max(allowed, (max(gap + LARGE_LOSS, 0) / _ONE_SIDED_Z) ** 2)
        room = (1 / found.sampled - 1 / whole) * max(allowed, 0) / found.doubt**2
        return min(max(math.ceil(1 / (room + 1 / whole)) - found.sampled, 1), scope.ungraded)

    @cached_property
    def _is_settled(self) -> bool:
        """Whether a sample shows enough of the questions to make their drift beside the point."""
        found = self.overall.sample
        if found is None or self.unproven:
            return False
        return not self.overall.ungraded or found.at_worst.interval[0] >= -self.gate.tolerance

    def _comparisons(self, scope: Findings) -> list[Comparison]:
        """A sample that is still too small to tell hides nothing that the labels show."""
        both = [scope.sample] if self._is_settled else [scope.sample, scope.labels]
        return [found for found in both if found]

    def _excuses_drift(self) -> bool:
        found = self.overall.comparison
        is_enough = found is not None and found.versus.questions >= ENOUGH_LABELS
        return not self.drift_can_fail or (
            is_enough and self._by_quality(self.overall, found).status == "PASS"
        )

    def _by_quality(self, scope: Findings, found: Comparison | None) -> Decision:
        if found is None:
            return Decision("too-small", "quality" if scope.comparison else "drift")
        status, at_best = (self._by_test(found, d) for d in (found.versus, found.at_best))
        if STATUSES.index(at_best) < STATUSES.index(status):
            return Decision(status if self.fail_closed else "WARN", "quality", needs_labels=True)
        if status == "PASS" and found.versus.too_small_to_tell and scope.shifted:
            status = "too-small"
        return Decision(status, "quality")

    def _by_test(self, comparison: Comparison, found: Difference) -> Status:
        gate = self.gate
        if found.delta >= -gate.tolerance:
            return "PASS"
        if comparison.p_value(found) < gate.hard_fail_p:
            return "HARD-FAIL"
        # No test can speak for a handful of questions, but losing nearly all of them deserves a
        # look. So does losing one that is asked all the time.
        swept = found.wins == 0 and found.losses >= max(2, 3 * found.ties)
        is_likely = found.p_corrected < gate.warn_p or found.p_askings < gate.hard_fail_p
        return "WARN" if swept or is_likely else "PASS"

    def _by_drift(self, scope: Findings) -> Status:
        gate, drift = self.gate, scope.drift
        if drift is None or drift.questions < FEWEST_QUESTIONS:
            return "too-small"
        is_small = drift.questions < SMALL_SCOPE * self.overall.questions

        def fails(share: float, least: float) -> bool:
            return share < least and (not is_small or _upper_bound(share, drift.questions) < least)

        top1, stable, least_top1 = drift.top1_agreement, drift.stable_top3, gate.hard_fail_top1
        if self.fail_closed and scope is self.overall:
            least_top1 = max(least_top1, gate.warn_top1)
        if drift.shifted >= 2 and (fails(top1, least_top1) or fails(stable, gate.hard_fail_stable)):
            return "HARD-FAIL"
        return "WARN" if top1 < gate.warn_top1 or stable < gate.warn_stable else "PASS"


def _upper_bound(share: float, count: int) -> float:
    """Clopper and Pearson's one-sided confidence bound."""
    from scipy.special import betaincinv

    return float(betaincinv(share * count + 1, (1 - share) * count, 1 - _DRIFT_ALPHA))
