"""What an experiment comes to, in sentences."""

from collections import Counter

from graphrag.errors import counted, some
from graphrag.evaluation.verdicts import (
    FAILING,
    QUALITY_UNKNOWN,
    STATUSES,
    BaselineChange,
    Difference,
    Group,
)
from graphrag.report.layout import interval, percent
from graphrag.report.summary import Summary


def verdict_lines(summary: Summary) -> list[str]:
    lines = [tally(summary), *_best(summary)]
    if (change := summary.baseline_change) and change.status in FAILING:
        lines.insert(0, baseline_warning(change, summary.top_k))
    if unknown := [name for name, found in summary.profiles.items() if not found.quality_known]:
        lines.append(f"Only labels can settle {some(unknown, 3)}: run `graphloop label`.")
    return lines


def tally(summary: Summary) -> str:
    others = [v.status for name, v in summary.profiles.items() if name != summary.baseline]
    amounts = Counter(others)
    parts = [f"{amounts[status]} {status}" for status in reversed(STATUSES) if amounts[status]]
    parts += [f"{len(summary.skipped_profiles)} skipped"] if summary.skipped_profiles else []
    return f"Against {summary.baseline}: {', '.join(parts) or 'no other profile'}."


def baseline_warning(change: BaselineChange, top_k: int) -> str:
    where = f"{change.status} in {some(change.blocking_scopes)}"
    since = f"since iteration {change.iteration}"
    if not change.quality_known:
        return f"The baseline moved {since}: {where} ({QUALITY_UNKNOWN}); see `graphloop check`."
    gap = f"; overall {gap_text(change.versus, top_k)}" if change.versus else ""
    return f"The baseline got worse {since}: {where}{gap}; see `graphloop check`."


def gap_text(versus: Difference, top_k: int) -> str:
    return (
        f"nDCG@{top_k} {versus.delta:+.3f} (95% interval {interval(versus.interval)}) "
        f"on {counted(versus.questions, 'question')}"
    )


def model_share(group: Group) -> str:
    """As `, 40% model-labelled`; nothing where none is."""
    share = group.model_labelled / max(group.labelled, 1)
    return f", {percent(share)} model-labelled" if share else ""


def _best(summary: Summary) -> list[str]:
    def described(name: str) -> str:
        verdict = summary.profiles[name]
        if name == summary.baseline or verdict.versus_baseline is None:
            return f"{name}, the baseline."
        gap = gap_text(verdict.versus_baseline, summary.top_k) + model_share(verdict)
        harm = f" It harms {some(verdict.harmed_scopes, 3)}." if verdict.harmed_scopes else ""
        proof = "significant" if verdict.gains else "not proven"
        return f"{name}, {gap}; {proof}.{harm}"

    best, safest = summary.best, summary.best_without_harm
    if best is None or safest is None:
        return []
    if best == safest:
        return [f"Best, and harms no cluster or tag: {described(best)}"]
    return [f"Best: {described(best)}", f"Best that harms no cluster or tag: {described(safest)}"]
