"""`report.html`: one page that needs no network. Its script draws hits from the data inside it."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.verdicts import FAILING, OVERALL, STATUSES, Group, Status
from graphrag.loop.history import History
from graphrag.model import Query, Sweep
from graphrag.report import layout
from graphrag.report import summary as wording
from graphrag.report.hits import hits_of
from graphrag.report.status import MARKS
from graphrag.report.summary import Summary
from graphrag.report.verdict import verdict_lines

MOST_PROFILES, MOST_SCOPES, MOST_ITERATIONS, MOST_HITS = 100, 40, 40, 10
EXAMPLES = 1_200
"""Shifted queries to share among the cells, and as many again among the failing ones."""
Cells = dict[str, dict[str, tuple[Status, Group]]]


def render_html(summary: Summary, sweep: Sweep, table: PerQuery, history: History | None) -> str:
    scopes = Scopes(sweep.queries)
    cells = _rows(summary)
    columns = _columns(scopes, cells)
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return pages.get_template("report.html").render(
        summary=summary,
        verdict=verdict_lines(summary),
        history=history,
        cells=cells,
        columns=columns,
        all_scopes=len(scopes.names),
        recent=MOST_ITERATIONS,
        marks=MARKS,
        layout=layout,
        wording=wording,
        data=_examples(sweep, table, scopes, cells, columns),
    )


def _question(query: Query, relevant: list[str]) -> dict[str, Any]:
    return {"label": query.label, "query": query.query, "relevant": relevant}


def _rows(summary: Summary) -> Cells:
    """The baseline, then any better profiles, then the rest from the worst."""

    def place(name: str) -> tuple[bool, bool, int]:
        verdict = summary.profiles[name]
        return name != summary.baseline, not verdict.better, -STATUSES.index(verdict.status)

    return {
        name: {scope: (status, group) for scope, status, group in summary.profiles[name].scopes()}
        for name in sorted(summary.profiles, key=place)[:MOST_PROFILES]
    }


def _columns(scopes: Scopes, cells: Cells) -> list[str]:
    """`overall` and the scopes that fail most, in their usual order."""

    def urgency(scope: str) -> tuple[bool, list[int]]:
        severities = (STATUSES.index(row[scope][0]) for row in cells.values())
        return scope == OVERALL, sorted(severities, reverse=True)

    chosen = set(sorted(scopes.names, key=urgency, reverse=True)[:MOST_SCOPES])
    return [scope for scope in scopes.names if scope in chosen]


def _examples(
    sweep: Sweep, table: PerQuery, scopes: Scopes, profiles: Cells, columns: list[str]
) -> dict[str, Any]:
    """Each cell's shifted queries, the largest losses first, and the tables that those need."""
    numbers = {run.name: at for at, run in enumerate(sweep.runs)}
    members = dict(zip(scopes.names, scopes.members, strict=True))
    gaps, first = np.nan_to_num(table["ndcg_delta"]), table["first_difference"]
    reasons = table.frame["reasons"]
    failing = np.array([[row[s][0] in FAILING for s in columns] for row in profiles.values()])
    rooms = max(EXAMPLES // failing.size, 1) + failing * (EXAMPLES // max(failing.sum(), 1))
    cells: list[list[dict[str, Any]]] = []
    wanted: set[tuple[int, int]] = set()
    for row, shares in zip(map(numbers.__getitem__, profiles), rooms, strict=True):
        cells.append([])
        for held, room in zip(map(members.__getitem__, columns), shares, strict=True):
            moved = held[first[row, held] > 0]
            order = np.lexsort((first[row, moved], gaps[row, moved]))
            shown = moved[order[:room]].tolist()
            cells[-1].append({"shifted": len(moved), "shown": shown})
            wanted |= {(run, query) for query in shown for run in (0, row)}

    strings: dict[str | None, int] = {}
    titles = dict(zip(sweep.ids, sweep.titles, strict=True))

    def text(value: str | None) -> int:
        return strings.setdefault(value, len(strings))

    def side(run: int, query: int) -> dict[str, Any]:
        hits = [
            [
                text(hit.id),
                text(hit.title),
                [round(part, 3) for part in (hit.score, hit.edge, hit.path, hit.coverage)],
                [[text(titles[s.id] or s.id), text(s.via), text(s.relation)] for s in hit.evidence],
            ]
            for hit in hits_of(sweep, sweep.runs[run], query, MOST_HITS)
        ]
        return {
            "reasons": reasons[run * len(sweep.queries) + query].to_list(),
            "rank": int(first[run, query]),
            "hits": hits,
        }

    sides = {f"{run} {query}": side(run, query) for run, query in sorted(wanted)}
    return {
        "profiles": [[name, numbers[name]] for name in profiles],
        "scopes": columns,
        "cells": cells,
        "queries": {
            q: _question(sweep.queries[q], table.frame["relevant"][q].to_list())
            for run, q in sorted(wanted)
            if not run
        },
        "sides": sides,
        "strings": list(strings),
        "topK": sweep.top_k,
        "mostHits": MOST_HITS,
    }
