"""From a scope's figures to its status."""

from graphrag.evaluation.verdicts import Difference, Gate, GateName, Group, Status


def gate_for(queries: int, labelled: int) -> GateName:
    return "quality" if 2 * labelled >= queries else "drift"


def status_of(group: Group, overall: Difference | None, gate: Gate) -> Status:
    """`overall` is what the labels of all scopes together say of the profile."""
    if group.queries < 2:
        return "too-small"
    if group.gate == "quality" and group.versus_baseline:
        return _by_quality(group.versus_baseline, gate)
    drift = _by_drift(group, gate)
    gains = overall and overall.delta > gate.tolerance and overall.p_corrected < gate.warn_p
    return "WARN" if gains and drift == "HARD-FAIL" else drift


def is_better(groups: list[Group], gate: Gate) -> bool:
    """Whether the first scope gains significantly, and no scope shows even a weak sign of loss."""
    overall = groups[0].versus_baseline
    if not overall or overall.delta <= 0 or overall.p_corrected >= gate.hard_fail_p:
        return False
    return not any(
        _by_quality(found, gate) != "PASS" or (found.delta < 0 and found.p_value < gate.hard_fail_p)
        for group in groups
        if (found := group.versus_baseline)
    )


def _by_quality(found: Difference, gate: Gate) -> Status:
    if found.delta >= -gate.tolerance:
        return "PASS"
    if found.p_corrected < gate.hard_fail_p:
        return "HARD-FAIL"
    # No test can speak for a handful of queries, but losing nearly all of them deserves a look.
    swept = found.wins == 0 and found.losses >= max(2, 3 * found.ties)
    return "WARN" if found.p_corrected < gate.warn_p or swept else "PASS"


def _by_drift(group: Group, gate: Gate) -> Status:
    top1, stable = group.top1_agreement, group.stable_topk
    if group.rank_shifts >= 2 and (top1 < gate.hard_fail_top1 or stable < gate.hard_fail_stable):
        return "HARD-FAIL"
    return "WARN" if top1 < gate.warn_top1 or stable < gate.warn_stable else "PASS"
