"""The files for `dvc metrics` and `dvc plots`.

`dvc metrics diff` drops lists and nulls, so lists are joined and unknown figures left out. It hides
unchanged rows, so a skip's provenance has keys of its own. A scope keeps its `cluster:` or `tag:`
in the key, so that names with dots can't collide once flattened.
"""

from pathlib import Path
from typing import Any

from graphrag.errors import printable
from graphrag.evaluation.verdicts import FAILING, QUALITY_UNKNOWN, Group
from graphrag.io.files import write_json
from graphrag.loop.history import MARKS, History, State
from graphrag.report.layout import number, percent
from graphrag.report.summary import Summary, main_reason

_PLOTTED_ITERATIONS = 20
_COUNTED: dict[str, State] = {
    "pass": "PASS",
    "warn": "WARN",
    "hard_fail": "HARD-FAIL",
    "skipped": "skipped",
}


def write_metrics(summary: Summary, history: History, folder: Path) -> None:
    profiles = {}
    scopes: dict[str, dict[str, Any]] = {}
    for name, verdict in summary.profiles.items():
        profiles[name] = _figures(verdict, summary.top_k) | {
            "streak": history.profiles[name].streak,
            "blocking_scopes": ", ".join(verdict.blocking_scopes),
        }
        scopes[name] = {
            scope: _figures(group, summary.top_k) for scope, _, group in list(verdict.scopes())[1:]
        }
    for action in summary.actions:
        profiles[action.profile_name]["action"] = action.recommended_action
    for readmitted in summary.readmitted_profiles:
        profiles[readmitted.profile_name]["readmitted"] = readmitted.reason
    for skip in summary.skipped_profiles:
        profiles[skip.profile_name] = {
            "status": "skipped",
            "action": skip.recommended_action,
            "skip_reason": skip.action_reason,
            "skip_source_iteration": skip.source_iteration,
            "skip_blocking_scopes": ", ".join(skip.blocking_scopes),
            "skip_evidence": QUALITY_UNKNOWN if skip.quality_known is False else None,
        }

    states = [streaks.status for streaks in history.profiles.values()]
    tally = {key: states.count(state) for key, state in _COUNTED.items()}
    write_json(folder / "summary.json", {"iteration": history.iteration} | tally)
    write_json(folder / "profiles.json", _clean(profiles))
    write_json(folder / "scopes.json", _clean(scopes))
    write_json(folder / "plots/history.json", _history_cells(history))
    write_json(folder / "plots/clusters.json", _cluster_cells(summary))


def _figures(group: Group, k: int) -> dict[str, Any]:
    versus = group.versus_baseline
    return {
        "status": group.status,
        "outcome": group.outcome,
        "gate": group.gate,
        "top1_agreement": group.top1_agreement,
        "stable_topk": group.stable_topk,
        "rank_shifts": group.rank_shifts,
        "reason": main_reason(group) if group.status in FAILING else None,
        **{key: value for key, value in group.quality.items() if key.endswith(f"@{k}")},
        "model_labelled": group.model_labelled or None,
        "tokens": group.cost.get("tokens"),
        "ndcg_delta" if group.measure == "nDCG" else "delta": versus.delta if versus else None,
        "p_corrected": versus.p_corrected if versus else None,
    }


def _history_cells(history: History) -> list[dict[str, Any]]:
    return [
        {"profile": _label(name), "iteration": number, "status": state, "text": MARKS[state]}
        for name, streaks in history.profiles.items()
        for number, state in list(streaks.iterations.items())[-_PLOTTED_ITERATIONS:]
    ]


def _cluster_cells(summary: Summary) -> list[dict[str, Any]]:
    """Each cell shows the figure that its gate goes by."""

    def text(group: Group) -> str:
        return number(group.score) if group.gate == "quality" else percent(group.stable_topk)

    return [
        {"profile": _label(name), "cluster": _label(scope), "status": status, "text": text(group)}
        for name, verdict in summary.profiles.items()
        for scope, status, group in verdict.scopes()
        if not scope.startswith("tag:")
    ]


def _label(name: str) -> str:
    """`dvc plots` pastes its data into a script element, which `</script>` would end."""
    return printable(name).replace("<", "\N{FULLWIDTH LESS-THAN SIGN}")


def _clean(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(k): _clean(v) for k, v in value.items() if v not in (None, "", {})}
    return printable(value) if isinstance(value, str) else value
