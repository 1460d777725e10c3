"""`graphloop status`: streaks, queues and exclusions, for a terminal or a pull request."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from graphrag.errors import InputError, some
from graphrag.evaluation.verdicts import Status, worst
from graphrag.io.files import read_json
from graphrag.io.profiles import profile_name
from graphrag.loop.experiment import Experiment
from graphrag.loop.history import HISTORY, MARKS, History, build_history
from graphrag.loop.ledger import ACTIONS, LEDGER, Entry, read_ledger, stray_tags
from graphrag.loop.stored import ActionReport, Iteration, read_action_report
from graphrag.loop.workspace import Workspace
from graphrag.report.layout import (
    Item,
    clip,
    fold,
    interval,
    markdown,
    markdown_list,
    markdown_table,
    number,
    percent,
    section,
    table,
)
from graphrag.report.skipping import advise, advise_listed
from graphrag.report.summary import Summary, action_line
from graphrag.report.text import closing_lines
from graphrag.report.verdict import broken_limit, outcome_text, verdict_lines

SUMMARY = Path("reports/summary.json")
_RECENT = 20  # iterations
_NAME = 36  # cells


class Standings(NamedTuple):
    """A namespace as of its last iteration."""

    history: History
    report: ActionReport


class Overview(NamedTuple):
    namespaces: list[Standings]
    """The one that ran last comes first."""
    summary: Summary | None
    """That of the current iteration, unless it has yet to run."""
    notices: list[str]
    """Why the results may not be those of the inputs as they stand."""

    def worst_status(self) -> Status:
        """Of the profiles that were evaluated, and of the baseline since the last iteration."""
        outcomes = self.namespaces[0].history.current.outcomes.values()
        change = self.summary and self.summary.baseline_change
        return worst(
            [*(outcome.status for outcome in outcomes), *([change.status] if change else [])]
        )


def read_overview(workspace: Workspace) -> Overview:
    ledger, summary = read_ledger(LEDGER), None
    past = [(entry.iteration, entry.report) for entry in ledger]
    if HISTORY.exists() and (current := read_json(HISTORY, History).current).number > len(past):
        past.append((current, read_action_report(ACTIONS)))
        summary = _read_summary()
    if not past:
        raise InputError("nothing has been evaluated here yet; run `dvc repro` first")
    iterations = [iteration for iteration, _ in past]
    last = {iteration.namespace: at for at, iteration in enumerate(iterations)}
    namespaces = [
        Standings(build_history(iterations[: at + 1], workspace.params.stale_after), past[at][1])
        for at in sorted(last.values(), reverse=True)
    ]
    stray = stray_tags(ledger, workspace.params.tag_prefix)
    notices = _staleness(workspace, ledger, iterations[-1]), stray and f"Mismatch: {stray}."
    return Overview(namespaces, summary, [notice for notice in notices if notice])


def grounds_for_promotion(workspace: Workspace, profile: str) -> list[str]:
    """What the last `dvc repro` showed of a profile, which is given by its name or its file."""
    name = profile_name(Path(profile)) if Path(profile).is_file() else profile
    summary = _read_summary() if SUMMARY.exists() else None
    if name == workspace.baseline:
        return []
    if summary is None or summary.baseline != workspace.baseline or name not in summary.profiles:
        return [
            f"Nothing shows a gain: {name} has not been evaluated against {workspace.baseline}."
        ]
    verdict = summary.profiles[name]
    found = broken_limit(verdict) or outcome_text(verdict, summary.baseline, summary.top_k)
    return fold(
        f"{'Last evaluated' if verdict.better else 'Nothing shows a gain'}: {name}: {found}."
    )


def _read_summary() -> Summary | None:
    try:
        return read_json(SUMMARY, Summary)
    except InputError:  # from an earlier release, until `dvc repro` has run
        return None


def _staleness(workspace: Workspace, ledger: list[Entry], current: Iteration) -> str | None:
    """What has changed since this iteration ran, if anything has."""
    params = workspace.params
    try:
        selection = Experiment.of(workspace).select_next(ledger, params)
    except InputError as error:  # the record is worth seeing even so, as before a `dvc pull`
        return f"Perhaps out of date: {error}."
    changes = selection.context.changes(current.context)
    if params.history_name() != current.namespace:
        changes.append("namespace")
    now = {profile.name: profile.fingerprint for profile in selection.active}
    then = {name: outcome.fingerprint for name, outcome in current.outcomes.items()}
    changes += [f"profile {name}" for name in sorted(now | then) if now.get(name) != then.get(name)]
    return f"Out of date: {some(changes)} changed since; run `dvc repro`." if changes else None


def status_text(
    namespaces: Sequence[Standings], summary: Summary | None, notices: list[str]
) -> str:
    """The first namespace is the current one, and `summary` is that of its last iteration."""
    sentences = [
        _title(namespaces[0].history),
        *notices,
        *(verdict_lines(summary) if summary else []),
    ]
    lines = [line for sentence in sentences for line in fold(sentence)]
    rows = [[clip(name, _NAME), *rest] for name, *rest in _streak_rows(namespaces[0])]
    lines += ["", *table(rows), "  " + _legend()]
    for heading, items in _sections(namespaces):
        lines += section(heading, items)
    return "\n".join(lines)


def status_brief(
    namespaces: Sequence[Standings], summary: Summary | None, notices: list[str]
) -> str:
    """What `dvc repro` ends with, when it runs."""
    lines = closing_lines(summary, namespaces[0].history, SUMMARY.parent) if summary else []
    return "\n".join([*(line for notice in notices for line in fold(notice)), *lines])


def status_markdown(
    namespaces: Sequence[Standings], summary: Summary | None, notices: list[str]
) -> str:
    """With each profile's figures, and without the profiles that have been deleted."""
    history = namespaces[0].history
    present = {*history.current.outcomes, *history.current.skipped}
    paragraphs = [f"### {markdown(_title(history))}", *(f"**{markdown(n)}**" for n in notices)]
    paragraphs += map(markdown, verdict_lines(summary) if summary else [])
    heading, *rows = _streak_rows(namespaces[0])
    rows = [row for row in rows if row[0] in present]
    if summary:
        place = {name: at for at, name in enumerate(summary.in_order())}
        rows.sort(key=lambda row: place.get(row[0], len(place)))
        heading += [
            f"{summary.profiles[summary.baseline].measure}@{summary.top_k}",
            "change",
            "95% interval",
            "same first hit",
        ]
        rows = [row + _figures(summary, row[0]) for row in rows]
    paragraphs += ["\n".join(markdown_table([heading, *rows])), _legend()]
    for title, items in _sections([_only(present, standings) for standings in namespaces]):
        paragraphs += [f"**{title}**", markdown_list(items)]
    return "\n\n".join(paragraphs)


def _only(names: set[str], standings: Standings) -> Standings:
    history, report = standings
    return Standings(
        replace(history, profiles={n: s for n, s in history.profiles.items() if n in names}),
        replace(report, registry=[s for s in report.registry if s.profile_name in names]),
    )


def _figures(summary: Summary, name: str) -> list[str]:
    if (verdict := summary.profiles.get(name)) is None:
        return ["-"] * 4
    versus = verdict.versus_baseline if name != summary.baseline else None
    return [
        number(verdict.score),
        number(versus.delta if versus else None, "+.3f"),
        interval(versus.interval) if versus else "-",
        percent(verdict.top1_agreement),
    ]


def _title(history: History) -> str:
    return f"Iteration {history.iteration}, namespace {history.namespace}"


def _legend() -> str:
    return ", ".join(f"{mark} {state}" for state, mark in MARKS.items())


def _streak_rows(standings: Standings) -> list[list[str]]:
    history, report = standings
    actions = {item.profile_name: item.recommended_action for item in report.profiles}
    rows = [["profile", "streak", "action", "iterations"]]
    for name, streaks in history.profiles.items():
        recent = list(streaks.iterations.values())[-_RECENT:]
        if set(recent) != {"absent"}:
            out = "" if name in history.current.outcomes else streaks.status
            strip = "".join(MARKS[state] for state in recent)
            rows.append([name, streaks.streak or "-", actions.get(name) or out or "-", strip])
    return rows


def _sections(namespaces: Sequence[Standings]) -> list[tuple[str, Sequence[str | Item]]]:
    history, report = namespaces[0]
    registry = {standing.profile_name for standing in report.registry}
    changes = {at: list(changed) for at, changed in history.changes.items()}
    for name, streaks in history.profiles.items():
        for at in streaks.edited_in:
            changes.setdefault(at, []).append(f"profile {name}")
    sections: dict[str, Sequence[str | Item]] = {
        "actions": [action_line(item) for item in report.profiles],
        "exclusions": [advise(standing, history).item() for standing in report.registry]
        + [
            advise_listed(name, history).item()
            for name in history.current.skipped
            if name not in registry
        ],
        "stale status queue": [some(history.stale_status_queue, 20)]
        if history.stale_status_queue
        else [],
        "stale origin queue": [
            f"{name}: {some(f'{s} {history.profiles[name].origin_streaks[s]}' for s in origins)}"
            for name, origins in history.stale_origin_queue.items()
        ],
        "changes": [f"iteration {at}: {some(changes[at])}" for at in sorted(changes)[-5:]],
        "across namespaces": _across(namespaces) if len(namespaces) > 1 else [],
    }
    return [(heading, items) for heading, items in sections.items() if items]


def _across(namespaces: Sequence[Standings]) -> list[str]:
    """Whether a profile that fails on some questions recovers on others."""
    found: dict[str, list[str]] = {}
    for history, _ in namespaces:
        for name, streaks in history.profiles.items():
            state = streaks.streak if name in history.current.outcomes else streaks.status
            found.setdefault(name, []).append(f"{state} in {history.namespace}")
    return [f"{name}: {'; '.join(states)}" for name, states in found.items()]
