"""The summary of one sweep: `summary.json`, of which text, HTML and metrics are views."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from msgspec import Struct

from graphrag.errors import some
from graphrag.evaluation.verdicts import Agreement, BaselineChange, Group, Verdict
from graphrag.loop.exclusion import Consulted, Readmitted, Selection, Skipped
from graphrag.loop.history import PROMOTION
from graphrag.loop.stored import ActionReport, Recommendation
from graphrag.model import GRAPH, Sweep
from graphrag.report.skipping import command_on, grounds

if TYPE_CHECKING:
    from graphrag.evaluation.per_query import PerQuery

BUILT_IN, FROM_PYTHON = "built-in", "given in Python"
_WHAT_NEXT = {
    "exclude-candidate": "it is skipped from the next iteration, unless edited or kept",
    "observe-candidate": "see `{diff}`, or try it on another query set",
    "promote-candidate": "`{promote}` makes it the baseline",
}


class Unanswered(Struct, frozen=True):
    """A question whose every hit was judged not relevant: perhaps a gap in the documents."""

    label: str
    cluster: str | None
    count: int


class Summary(Struct, frozen=True, kw_only=True):
    baseline: str
    baseline_source: str
    """Its file, `built-in` or `given in Python`."""
    top_k: int
    max_tokens: int | None
    ranking: list[str]
    """By gain on the baseline. Profiles with too few labels to tell by are not in it."""
    best: str | None
    best_without_harm: str | None
    baseline_change: BaselineChange | None
    profile_action_exclusion: Consulted | None
    skipped_profiles: list[Skipped]
    readmitted_profiles: list[Readmitted]
    actions: list[Recommendation]
    unknown_relevant: dict[str, list[str]]
    agreement: Agreement | None
    unanswered: list[Unanswered]
    """By cluster, and in each the most asked first."""
    notes: list[str]
    profiles: dict[str, Verdict]

    def in_order(self) -> list[str]:
        """The ranking, and then the other profiles."""
        return list(dict.fromkeys([*self.ranking, *self.profiles]))

    def warnings(self) -> list[str]:
        unknown = [
            f"{id_} ({label})" for label, ids in self.unknown_relevant.items() for id_ in ids
        ]
        missing = (
            f"labelled relevant but not in the corpus: {some(unknown, 10)}; "
            "they count as missed, and a query with no other answer as unlabelled"
        )
        return [missing, *self.notes] if unknown else self.notes


def summarise(
    sweep: Sweep,
    table: PerQuery,
    agreement: Agreement | None,
    verdicts: dict[str, Verdict],
    selection: Selection | None,
    report: ActionReport | None = None,
    baseline_change: BaselineChange | None = None,
) -> Summary:
    """A lone sweep has no `report` of its own, as it has no streaks; it can still promote."""
    baseline = sweep.profiles[0]
    is_built_in = baseline.kind == GRAPH and not baseline.settings
    promoted = [
        Recommendation(
            profile_name=run.name,
            profile_path=run.settings.get("file"),
            recommended_action="promote-candidate",
            action_reason=PROMOTION,
        )
        for run in sweep.profiles
        if verdicts[run.name].better
    ]
    ranking = _ranking(verdicts, baseline.name)
    harmless = (
        name
        for name in ranking
        for verdict in [verdicts[name]]
        if not (verdict.harmed_scopes or verdict.unproven_scopes or verdict.shorter_chunks)
        and verdict.status != "HARD-FAIL"
    )
    return Summary(
        baseline=baseline.name,
        baseline_source=baseline.settings.get("file", BUILT_IN if is_built_in else FROM_PYTHON),
        top_k=sweep.top_k,
        max_tokens=sweep.max_tokens,
        ranking=ranking,
        best=next(iter(ranking), None),
        best_without_harm=next(harmless, None),
        baseline_change=baseline_change,
        profile_action_exclusion=selection.consulted if selection else None,
        skipped_profiles=selection.skipped if selection else [],
        readmitted_profiles=selection.readmitted if selection else [],
        actions=report.profiles if report else promoted,
        unknown_relevant=sweep.unknown_relevant,
        agreement=agreement,
        unanswered=_unanswered(table),
        notes=sweep.notes + _label_notes(verdicts),
        profiles=verdicts,
    )


def _ranking(verdicts: dict[str, Verdict], baseline: str) -> list[str]:
    """The baseline leads those whose gain shows as +0.000. It has no rank until another has."""
    gains = {
        name: versus.delta
        for name, verdict in verdicts.items()
        if name != baseline and (versus := verdict.versus_baseline) and not versus.too_small_to_tell
    }
    gains = {baseline: 0.0} | gains if gains else {}
    return sorted(gains, key=lambda name: (-round(gains[name], 3), name != baseline, -gains[name]))


def _unanswered(table: PerQuery) -> list[Unanswered]:
    rows = table.rows(table.profiles[0]).filter("unanswered")
    questions = rows.group_by("question", maintain_order=True).agg("label", "cluster", "count")
    found = [
        Unanswered(labels[0], cluster, sum(n)) for _, labels, (cluster, *_), n in questions.rows()
    ]
    by_cluster = Counter[str | None]()
    for each in found:
        by_cluster[each.cluster] += each.count
    return sorted(
        found, key=lambda each: (-by_cluster[each.cluster], each.cluster or "", -each.count)
    )


def _label_notes(verdicts: dict[str, Verdict]) -> list[str]:
    halves = [
        f"{name} ({v.half_judged})"
        for name, v in verdicts.items()
        if v.half_judged and not v.sampled_judgments
    ]
    text = "labelled questions with hits that have no grade, and that may yet be relevant"
    return [f"{text}: {some(halves, 3)}"] if halves else []


def why_advised(item: Recommendation) -> str:
    commands = {verb: command_on(verb, item.profile_name) for verb in ("diff", "promote")}
    return f"{grounds(item)}; {_WHAT_NEXT[item.recommended_action].format(**commands)}"


def action_line(item: Recommendation) -> str:
    return f"{item.profile_name}: {item.recommended_action}: {why_advised(item)}"


def main_reason(group: Group) -> str:
    shifts = {reason: count for reason, count in group.reasons.items() if reason != "stable"}
    return max(shifts, key=shifts.__getitem__, default="stable")
