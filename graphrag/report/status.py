"""`graphloop status`: streaks, queues and exclusions, for a terminal or a pull request."""

from collections.abc import Sequence
from typing import NamedTuple

from graphrag.loop.history import History, State
from graphrag.loop.records import ActionReport
from graphrag.phrasing import some
from graphrag.report.layout import clip, fold, markdown, section, table
from graphrag.report.summary import action_line, why_skipped

MARKS: dict[State, str] = {
    "PASS": "P", "WARN": "W", "HARD-FAIL": "F", "too-small": "?", "skipped": "s", "absent": ".",
}  # fmt: skip
_RECENT = 20  # iterations
_NAME = 36  # cells


class Standings(NamedTuple):
    """A namespace as of its last iteration."""

    history: History
    report: ActionReport


def status_text(namespaces: Sequence[Standings], notice: str | None) -> str:
    """The first namespace is the current one."""
    lines = fold(_title(namespaces[0].history)) + (fold(notice) if notice else [])
    rows = [[clip(name, _NAME), *rest] for name, *rest in _streak_rows(namespaces[0])]
    lines += ["", *table(rows), "  " + _legend()]
    for heading, items in _sections(namespaces):
        lines += section(heading, items)
    return "\n".join(lines)


def status_markdown(namespaces: Sequence[Standings], notice: str | None) -> str:
    lines = [f"### {markdown(_title(namespaces[0].history))}", ""]
    if notice:
        lines += [f"**{markdown(notice)}**", ""]
    heading, *rows = (
        f"| {' | '.join(map(markdown, row))} |" for row in _streak_rows(namespaces[0])
    )
    lines += [heading, "| --- | --- | --- | --- |", *rows, "", _legend()]
    for title, items in _sections(namespaces):
        lines += ["", f"**{title}**", "", *(f"- {markdown(item)}" for item in items)]
    return "\n".join(lines)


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


def _sections(namespaces: Sequence[Standings]) -> list[tuple[str, list[str]]]:
    history, report = namespaces[0]
    registry = {standing.profile_name for standing in report.registry}
    changes = {number: list(changed) for number, changed in history.changes.items()}
    for name, streaks in history.profiles.items():
        for number in streaks.edited_in:
            changes.setdefault(number, []).append(f"profile {name}")
    sections = {
        "actions": [action_line(item) for item in report.profiles],
        "exclusions": [f"{s.profile_name}: {why_skipped(s)}" for s in report.registry]
        + [
            f"{name}: listed in always_skip"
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
        "changes": [
            f"iteration {number}: {some(changes[number])}" for number in sorted(changes)[-5:]
        ],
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
