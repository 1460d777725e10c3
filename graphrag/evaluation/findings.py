"""What the gates go by: for each profile and scope, its tests and how far its hits drifted."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from graphrag.evaluation.gate import DRIFT_DEPTH, Comparison, Findings
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.scopes import Scopes, Table
from graphrag.evaluation.significance import differences, holm
from graphrag.evaluation.verdicts import Difference, Drift, Gate

_UNSEEN_VARIANCE = 0.1
"""Of the gap on a question whose hits changed. Labelled ones may all tie, and so show none."""


def find(table: PerQuery, gate: Gate, fail_closed: bool) -> list[list[Findings]]:
    """By profile and scope."""
    scopes = table.scopes
    shifted = (scopes.sum(table["first_difference"]) > 0).tolist()
    ungraded = scopes.sum_questions(scopes.by_question(table["ungraded"])).astype(int).tolist()
    columns = (
        shifted,
        ungraded,
        _by_labels(table, gate),
        _by_sample(table, gate),
        _drifts(table, fail_closed),
    )
    questions = scopes.questions.tolist()
    return [list(map(Findings, questions, *row)) for row in zip(*columns, strict=True)]


def _by_labels(table: PerQuery, gate: Gate) -> list[list[Comparison | None]]:
    """The labelled questions stand for the others, as a sample of them would."""
    scopes = table.scopes
    tests = _bounded(table["delta"], table["delta_at_worst"], table["delta_at_best"], scopes, gate)
    sequential = (scopes.sum(table["from_judgments"]) > 0).tolist()
    is_unseen = ~table["labelled"] & (table["ungraded"] > 0)
    unseen, unlabelled = (scopes.mean(is_unseen).tolist(), scopes.mean(~table["labelled"]).tolist())

    def comparison(at: int, scope: int) -> Comparison | None:
        versus, at_worst, at_best = (test[at][scope] for test in tests)
        if versus is None or at_worst is None or at_best is None:
            return None
        variance = 0.0
        if changed := unseen[at][scope]:
            least = _UNSEEN_VARIANCE * changed / versus.questions
            variance = max(unlabelled[at][scope] * versus.standard_error**2, least)
        return Comparison(versus, at_worst, at_best, sequential[at][scope], variance**0.5)

    return [[comparison(at, s) for s in range(len(scopes.names))] for at in range(len(sequential))]


def _by_sample(table: PerQuery, gate: Gate) -> list[list[Comparison | None]]:
    """A few judgments may all agree, so the error is never below what the sampling implies."""
    if np.isnan(table["estimate"]).all():
        return [[None] * len(table.scopes.names) for _ in table.profiles]
    scopes, doubts = table.scopes, _sampling_errors(table, table["estimate"])
    gaps, at_worst, at_best = (table[f"estimate{end}"] for end in ("", "_at_worst", "_at_best"))
    tests = _bounded(gaps, at_worst, at_best, scopes, gate, doubts)
    known = scopes.by_question(np.where(table["complete_labels"], gaps, table["judged_delta"]))
    counts = known > 0, known < 0, scopes.by_question(table["sampled"])
    wins, losses, sampled = (scopes.sum_questions(count).astype(int).tolist() for count in counts)

    def comparison(at: int, scope: int) -> Comparison | None:
        versus, at_worst, at_best = (test[at][scope] for test in tests)
        if versus is None or at_worst is None or at_best is None:
            return None
        won, lost = wins[at][scope], losses[at][scope]  # as far as the judged hits tell
        versus = replace(versus, wins=won, ties=versus.questions - won - lost, losses=lost)
        return Comparison(versus, at_worst, at_best, True, doubts[at, scope], sampled[at][scope])

    return [[comparison(at, s) for s in range(len(scopes.names))] for at in range(len(gaps))]


def _sampling_errors(table: PerQuery, gaps: Table) -> Table:
    scopes = table.scopes
    weights, variances = scopes.askings(gaps), scopes.by_question(table["sampling_variance"])
    total = np.maximum(scopes.sum_questions(weights), 1)
    return np.sqrt(scopes.sum_questions(weights**2 * variances).clip(0)) / total


def _bounded(
    gaps: Table,
    at_worst: Table,
    at_best: Table,
    scopes: Scopes,
    gate: Gate,
    errors: Table | float = 0,
) -> list[list[list[Difference | None]]]:
    """The tests of all three, which are most often the same."""
    versus = differences(gaps, scopes, gate.hard_fail_p, errors)
    return [
        versus
        if np.array_equal(bound, gaps, equal_nan=True)
        else differences(bound, scopes, gate.hard_fail_p, errors)
        for bound in (gaps, at_worst, at_best)
    ]


def _drifts(table: PerQuery, fail_closed: bool) -> list[list[Drift | None]]:
    """A change is drift unless the hits that make it have grades."""
    scopes, first, has_ungraded = table.scopes, table["first_drift"], table["ungraded"] > 0
    in_doubt = (
        ~table["complete_labels"] if fail_closed else ~table["labelled"] & ~table["known_tie"]
    )

    def steady(has_drifted: NDArray[np.bool_]) -> Table:
        return scopes.by_question(np.where(in_doubt, ~(has_drifted & has_ungraded), np.nan))

    top1 = steady((first == 1) & ~table["first_is_graded"])
    stable = steady((first > 0) & (first <= DRIFT_DEPTH))
    sums = map(scopes.sum_questions, (~np.isnan(top1), stable < 1, top1, stable))
    return [
        [
            Drift(int(count), int(shifted), round(agreed / count, 6), round(kept / count, 6))
            if count
            else None
            for count, shifted, agreed, kept in profile
        ]
        for profile in np.stack(list(sums), axis=-1).tolist()
    ]


def significant_gains(
    table: PerQuery, overall: list[Findings], gate: Gate, tried: int
) -> list[bool]:
    """Corrected for all the profiles `tried`, since the best of many equals looks like a winner."""
    estimates = np.where(table["tuned_on"], np.nan, table["estimate_at_worst"])
    is_sampled = np.array([[findings.sample is not None] for findings in overall])
    gaps = np.where(is_sampled, estimates, table["delta_for_promotion"])
    tests = differences(gaps, table.scopes, gate.hard_fail_p, _sampling_errors(table, estimates))
    alone, corrected, is_rival = np.ones((3, len(overall)))
    for at, ((found, *_), findings) in enumerate(zip(tests, overall, strict=True)):
        is_rival[at] = found.wins + found.losses > 0 if found else findings.shifted
        if found and (comparison := findings.comparison):
            alone[at] = found.p_sequential if comparison.sequential else found.p_value
            corrected[at] = comparison.p_value(found) if found.delta > 0 else 1
    absent = np.ones(max(tried - (len(overall) - 1), 0))
    among_all = holm(np.append(alone, absent), np.append(is_rival, absent))[: len(overall)]
    return (np.maximum(corrected, among_all) < gate.hard_fail_p).tolist()
