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
    Measure,
    Verdict,
)
from graphrag.report.layout import interval, percent
from graphrag.report.summary import Summary

SHORTER_CHUNKS = (
    "its hits are much shorter than the baseline's, and labels that name only pages can't tell "
    'whether they still hold the answer; quote the answers under "evidence" in the questions'
)
_MUCH_MORE = 1.5  # times the baseline's tokens


def verdict_lines(summary: Summary) -> list[str]:
    lines = [tally(summary), *_best(summary)]
    if (change := summary.baseline_change) and change.status in FAILING:
        lines.insert(0, baseline_warning(change, summary.top_k))
    if shorter := [name for name, found in summary.profiles.items() if found.shorter_chunks]:
        lines.append(f"{some(shorter, 3)}: {SHORTER_CHUNKS}.")
    if unknown := [
        n for n, v in summary.profiles.items() if not v.quality_known and n not in shorter
    ]:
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
    gap = f"; overall {gap_text(change.versus, change.measure, top_k)}" if change.versus else ""
    return f"The baseline got worse {since}: {where}{gap}; see `graphloop check`."


def gap_text(versus: Difference, measure: Measure, top_k: int) -> str:
    return (
        f"{measure}@{top_k} {versus.delta:+.3f} (95% interval {interval(versus.interval)}) "
        f"on {counted(versus.questions, 'question')}"
    )


def model_share(group: Group) -> str:
    """As `, 40% model-labelled`; nothing where none is."""
    share = group.model_labelled / max(group.labelled, 1)
    return f", {percent(share)} model-labelled" if share else ""


def broken_limit(verdict: Verdict) -> str | None:
    """Why it fails whatever its quality, if it does."""
    return {
        "tokens": f"its {verdict.cost.get('tokens', 0):,.0f} tokens are over gate.max_tokens",
        "latency": "it is slower than gate.max_p95_ms",
        "filter": f"{counted(verdict.hits_outside_filter, 'hit')} outside the question's filter",
    }.get(verdict.gate)


def _price(verdict: Verdict, baseline: Verdict) -> str:
    """A sentence for each cost that is much higher than the baseline's."""
    own, theirs = (found.cost.get("tokens") for found in (verdict, baseline))
    text = ""
    if own and theirs and own >= _MUCH_MORE * theirs:
        text = f" It takes {own / theirs:.1f} times the tokens: {own:,.0f} against {theirs:,.0f}."
    return text + " It is much slower: timing.json has the latency." * verdict.much_slower


def _best(summary: Summary) -> list[str]:
    def described(name: str) -> str:
        verdict = summary.profiles[name]
        if name == summary.baseline or verdict.versus_baseline is None:
            return f"{name}, the baseline."
        gap = gap_text(verdict.versus_baseline, verdict.measure, summary.top_k) + model_share(
            verdict
        )
        harm = f" It harms {some(verdict.harmed_scopes, 3)}." if verdict.harmed_scopes else ""
        proof = "significant" if verdict.gains else "not proven"
        return f"{name}, {gap}; {proof}.{harm}{_price(verdict, summary.profiles[summary.baseline])}"

    best, safest = summary.best, summary.best_without_harm
    if best is None or safest is None:
        return []
    if best == safest:
        return [f"Best, and harms no cluster or tag: {described(best)}"]
    return [f"Best: {described(best)}", f"Best that harms no cluster or tag: {described(safest)}"]
