"""What an experiment comes to, in sentences. The terminal and the page both print these."""

from collections import Counter

from graphrag.errors import counted, some
from graphrag.evaluation.verdicts import (
    FAILING,
    OVERALL,
    QUALITY_UNKNOWN,
    STATUSES,
    Agreement,
    BaselineChange,
    Difference,
    Measure,
    Verdict,
)
from graphrag.report.layout import interval, percent
from graphrag.report.summary import Summary

SHORTER_CHUNKS = (
    "the hits are much shorter than the baseline's, and labels that name only pages can't tell "
    'whether they still hold the answer; quote the answers under "evidence" in the questions'
)
_MUCH_MORE = 1.5  # times the baseline's tokens


def verdict_lines(summary: Summary) -> list[str]:
    """The outcome comes first, unless the baseline itself has got worse."""
    rivals = {
        name: summary.profiles[name] for name in summary.in_order() if name != summary.baseline
    }
    lines = [*_outcomes(summary, rivals), tally(summary)]
    if (change := summary.baseline_change) and change.status in FAILING:
        lines.insert(0, baseline_warning(change, summary.top_k))
    if limit := broken_limit(summary.profiles[summary.baseline]):
        lines.insert(0, f"The baseline fails: {limit}.")
    if shorter := [name for name, verdict in rivals.items() if verdict.shorter_chunks]:
        lines.append(f"{some(shorter, 3)}: {SHORTER_CHUNKS}.")
    if unsettled := {name: v.judgments_to_go for name, v in rivals.items() if v.judgments_to_go}:
        amount = counted(min(unsettled.values()), "judgment")
        lines.append(f"`graphloop label` can settle {some(unsettled, 3)}, from about {amount}.")
    if summary.agreement:
        lines.append(agreement_text(summary.agreement))
    if summary.unanswered:
        questions = counted(len(summary.unanswered), "question")
        lines.append(
            f"Every hit was judged not relevant for {questions}: the documents may lack answers."
        )
    return lines


def tally(summary: Summary) -> str:
    others = [v.status for name, v in summary.profiles.items() if name != summary.baseline]
    amounts = Counter(others)
    parts = [f"{amounts[status]} {status}" for status in reversed(STATUSES) if amounts[status]]
    parts += [f"{len(summary.skipped_profiles)} skipped"] if summary.skipped_profiles else []
    text = f"Against {summary.baseline}: {', '.join(parts) or 'no other profile'}."
    if unknown := sum(not verdict.quality_known for verdict in summary.profiles.values()):
        text += f" For {counted(unknown, 'profile')}, that only says that the hits changed."
    return text


def outcome_text(verdict: Verdict, baseline: str, top_k: int) -> str:
    """As `better than production; nDCG@10 +0.082 (95% interval ...) on 151 questions`."""
    if not verdict.rank_shifts:
        return f"the same hits as {baseline}"
    worse = [name for name, _, group in verdict.scopes() if group.outcome == "worse"][1:]
    is_local = verdict.outcome == "worse" and OVERALL not in verdict.blocking_scopes and worse
    text = {
        "better": f"better than {baseline}",
        "level": f"level with {baseline}",
        "worse": f"worse than {baseline}" + (f" in {some(worse, 3)}" if is_local else ""),
        "open": f"open against {baseline}, {_why_open(verdict)}",
    }[verdict.outcome]
    return f"{text}; {overall_gap(verdict, top_k)}" if verdict.versus_baseline else text


def overall_gap(verdict: Verdict, top_k: int) -> str:
    """The gap, and what it rests on."""
    assert verdict.versus_baseline
    text = gap_text(verdict.versus_baseline, verdict.measure, top_k)
    if verdict.sampled_judgments:
        text += f", from {counted(verdict.sampled_judgments, 'judgment')}"
    if verdict.by_model_alone:
        text += " by a model alone (model-labelled)"
    if verdict.model_written:
        written = percent(verdict.model_written / verdict.queries)
        return f"{text}, {written} model-written and model-labelled"
    if verdict.model_labelled and not verdict.sampled_judgments:
        text += f", {percent(verdict.model_labelled / verdict.labelled)} model-labelled"
    return text


def gap_text(versus: Difference, measure: Measure, top_k: int) -> str:
    return (
        f"{measure}@{top_k} {versus.delta:+.3f} (95% interval {interval(versus.interval)}) "
        f"on {counted(versus.questions, 'question')}"
    )


def agreement_text(agreement: Agreement) -> str:
    """Most hits are not relevant, so agreeing on those that are says more."""
    both = counted(agreement.judgments, "hit")
    text = (
        f"People and the model agree on {percent(agreement.share)} of the {both} that both judged"
    )
    if agreement.share_of_relevant is not None:
        text += (
            f", and on {percent(agreement.share_of_relevant)} of those that either found relevant"
        )
    return f"{text}."


def baseline_warning(change: BaselineChange, top_k: int) -> str:
    where = f"{change.status} in {some(change.blocking_scopes)}"
    since = f"since iteration {change.iteration}"
    if not change.quality_known:
        return f"The baseline moved {since}: {where} ({QUALITY_UNKNOWN}); see `graphloop check`."
    gap = f"; overall {gap_text(change.versus, change.measure, top_k)}" if change.versus else ""
    return f"The baseline got worse {since}: {where}{gap}; see `graphloop check`."


def broken_limit(verdict: Verdict) -> str | None:
    """Why it fails whatever its quality, if it does."""
    return {
        "tokens": f"its {verdict.cost.get('tokens', 0):,.0f} tokens are over gate.max_tokens",
        "latency": "it is slower than gate.max_p95_ms",
        "filter": f"{counted(verdict.hits_outside_filter, 'hit')} outside the question's filter",
    }.get(verdict.gate)


def _outcomes(summary: Summary, rivals: dict[str, Verdict]) -> list[str]:
    """The best of those that are better or, if none is, the nearest to it."""
    baseline, base = summary.baseline, summary.profiles[summary.baseline]

    def sentence(name: str) -> str:
        verdict = rivals[name]
        limit = f" It fails: {limit}." if (limit := broken_limit(verdict)) else ""
        price = (
            _price(verdict, base)
            if verdict.versus_baseline and verdict.versus_baseline.delta > 0
            else ""
        )
        verb = "is" if verdict.rank_shifts else "has"
        return f"{name} {verb} {outcome_text(verdict, baseline, summary.top_k)}.{limit}{price}"

    if not rivals:
        return []
    leader = next(iter(rivals))
    if best := next((name for name, verdict in rivals.items() if verdict.better), None):
        return [sentence(best), *([sentence(leader)] if leader != best else [])]
    if not any(verdict.versus_baseline for verdict in rivals.values()):
        moved = sum(verdict.rank_shifts > 0 for verdict in rivals.values())
        is_moved = f"{moved:,} of {counted(len(rivals), 'profile')} changed the hits"
        return [f"Quality is unknown, since too little is labelled; {is_moved}."]
    if all(verdict.outcome in ("worse", "level") for verdict in rivals.values()):
        return [f"The baseline, {baseline}, wins: no profile is better.", sentence(leader)]
    return [f"No profile is shown to be better than {baseline}.", sentence(leader)]


def _why_open(verdict: Verdict) -> str:
    clusters = [scope for scope in verdict.unproven_scopes if scope != OVERALL]
    text = "with no clear difference"
    if harmed := verdict.harmed_scopes:
        where = "overall" if OVERALL in harmed else f"in {some(harmed, 3)}"
        text = f"with signs of a loss {where}"
    elif verdict.shorter_chunks:
        text = "with much shorter hits"
    elif verdict.gains:
        text = f"with a gain overall but too little known of {some(clusters or [OVERALL], 3)}"
    elif verdict.versus_baseline and verdict.versus_baseline.interval[0] > 0:
        text = "with a gain that may be luck among so many tries"
    elif verdict.judgments_to_go:
        return f"with about {counted(verdict.judgments_to_go, 'judgment')} to go"
    to_go = counted(verdict.judgments_to_go, "judgment")
    return text + (f", and about {to_go} to go" if verdict.judgments_to_go else "")


def _price(verdict: Verdict, baseline: Verdict) -> str:
    """A sentence for each cost that is much higher than the baseline's."""
    own, theirs = (found.cost.get("tokens") for found in (verdict, baseline))
    text = ""
    if own and theirs and own >= _MUCH_MORE * theirs:
        text = f" It takes {own / theirs:.1f} times the tokens: {own:,.0f} against {theirs:,.0f}."
    return text + " It is much slower: timing.json has the latency." * verdict.much_slower
