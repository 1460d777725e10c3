"""`report.html`: one file that needs no network.

The verdict is plain HTML. Everything else is drawn by the modules in page/, from data in the file.
"""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from graphrag.evaluation.compare import REASONS
from graphrag.evaluation.verdicts import Group, Status
from graphrag.model import CHARACTERS_PER_TOKEN, AskedTerm, Judgments, ProfileInfo, Query, Sweep
from graphrag.profiles.grids import POINT_MARK
from graphrag.report.page_hits import add_hits
from graphrag.report.page_packing import Layer, Payload
from graphrag.report.skipping import advise
from graphrag.report.summary import Summary, main_reason, why_advised
from graphrag.report.verdict import broken_limit, verdict_lines

if TYPE_CHECKING:
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.loop.history import History
    from graphrag.search.index import Index

_LEAST_IDF_SHARE = 0.1  # of the question's rarest word
_SOURCES = Path(__file__).with_name("page")
_IMPORT = re.compile(r'(?m)^import \{[^}]*\} from "\./(.+)";\n')
_EXPORT = re.compile(r"(?m)^export ")
_COMMAND = re.compile(r"`(graphloop .+)`")


class ReportInputs(NamedTuple):
    """All that a report is made from."""

    summary: Summary
    sweep: Sweep
    table: PerQuery
    judgments: Judgments
    corpus: Index | None
    history: History | None = None
    """None outside a workspace."""


def render_html(inputs: ReportInputs) -> str:
    summary, history = inputs.summary, inputs.history
    payload = Payload(_figures(inputs))
    add_hits(payload, inputs.sweep, inputs.judgments, inputs.corpus)
    order = {name: at for at, name in enumerate(summary.in_order())}
    actions = sorted(summary.actions, key=lambda item: order[item.profile_name])
    pages = Environment(
        loader=FileSystemLoader(_SOURCES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {"digest": _digest, "with_commands": _with_commands}
    return pages.get_template("report.html").render(
        summary=summary,
        history=history,
        verdict=verdict_lines(summary),
        leaders=_leaders(summary),
        skipped=[advise(skip, history) for skip in summary.skipped_profiles],
        actions=[(item, why_advised(item)) for item in actions],
        blocks=payload.blocks,
        style=Markup((_SOURCES / "report.css").read_text(encoding="utf-8")),
        script=Markup(_joined_modules("main.js", set())),
    )


def _leaders(summary: Summary) -> list[str]:
    """The profiles that a reader will want to see first: the highest, and the highest proven."""
    rivals = [name for name in summary.ranking if name != summary.baseline]
    proven = [name for name in rivals if summary.profiles[name].better]
    return list(dict.fromkeys(proven[:1] + rivals[:1]))


def _figures(inputs: ReportInputs) -> Layer:
    """As the summary and the per-query table have them. Arrays are by query and profile."""
    summary, sweep, table = inputs.summary, inputs.sweep, inputs.table
    scopes, is_complete = table.scopes, table["complete_labels"][0].tolist()
    holds = (pl.col("reasons").list.contains(reason).cast(pl.Int32) for reason in REASONS)
    return {
        "about": {
            "topK": sweep.top_k,
            "maxTokens": sweep.max_tokens,
            "charactersPerToken": CHARACTERS_PER_TOKEN,
            "order": summary.in_order(),
            "reasons": REASONS,
            "hasCorpus": inputs.corpus is not None,
            "trackedDocuments": len(sweep.titles),
        },
        "profiles": [_profile(summary, sweep, profile) for profile in sweep.profiles],
        "scopes": [
            {"name": name, "members": np.sort(members).tolist()}
            for name, members in zip(scopes.names, scopes.members, strict=True)
        ],
        "queries": [_query(sweep, *own) for own in zip(sweep.queries, is_complete, strict=True)],
        "questionWords": list(map(_telling_words, sweep.terms)),
        "history": inputs.history,
        "unanswered": summary.unanswered,
        "score": table["score"].T,
        "baselineScore": table["baseline_score"].T,
        "delta": table["delta"].T,
        "hasUngraded": table["ungraded"].T > 0,
        "byEvidence": table["by_evidence"].T,
        "firstDifference": table["first_difference"].T,
        "reasonBits": table[pl.sum_horizontal(h * (1 << at) for at, h in enumerate(holds))].T,
    }


def _telling_words(terms: list[AskedTerm]) -> list[str]:
    """Those worth marking in a hit's text."""
    least = _LEAST_IDF_SHARE * max((term.idf for term in terms), default=0)
    return [term.word for term in terms if term.idf > least]


def _query(sweep: Sweep, query: Query, has_complete_labels: bool) -> dict[str, Any]:
    located = sweep.evidence.get(query.label, ())
    return {
        "label": query.label,
        "text": query.query,
        "where": query.where,
        "history": query.history,
        "count": query.count,
        "alternatives": query.alternatives,
        "hasCompleteLabels": has_complete_labels,
        "quotes": [
            {"text": quote.text, "length": found.length, "spans": found.spans}
            for quote, found in zip(query.evidence, located, strict=False)
        ],
    }


def _profile(summary: Summary, sweep: Sweep, profile: ProfileInfo) -> dict[str, Any]:
    verdict = summary.profiles[profile.name]
    stem, mark, _ = profile.name.partition(POINT_MARK)
    return {
        "name": profile.name,
        "grid": stem if mark else None,
        "settings": list(profile.settings.items()),
        "isGraph": profile.is_graph,
        "depth": profile.depth,
        "timing": sweep.timing.get(profile.name),
        "status": verdict.status,
        "better": verdict.better,
        "brokenLimit": broken_limit(verdict),
        "blocking": verdict.blocking_scopes,
        "harmed": verdict.harmed_scopes,
        "unproven": verdict.unproven_scopes,
        "qualityKnown": verdict.quality_known,
        "shorterChunks": verdict.shorter_chunks,
        "byModelAlone": verdict.by_model_alone,
        "atEachK": verdict.quality | verdict.cost,
        "cells": [_cell(status, group) for _, status, group in verdict.scopes()],
    }


def _cell(status: Status, group: Group) -> dict[str, Any]:
    return {
        "status": status,
        "outcome": group.outcome,
        "toGo": group.judgments_to_go,
        "sampled": group.sampled_judgments,
        "gate": group.gate,
        "needsLabels": group.needs_labels,
        "labelled": group.labelled,
        "modelLabelled": group.model_labelled,
        "measure": group.measure,
        "score": group.score,
        "tokens": group.cost.get("tokens"),
        "drift": None if group.sampled_judgments else group.drift,
        "shifts": group.rank_shifts,
        "mainReason": main_reason(group),
        "versus": group.versus_baseline,
    }


def _joined_modules(name: str, seen: set[str]) -> str:
    """A module after all that it imports, as one script. So no two may declare the same name."""
    seen.add(name)
    source = (_SOURCES / name).read_text(encoding="utf-8")
    needed = [_joined_modules(n, seen) for n in _IMPORT.findall(source) if n not in seen]
    return "\n".join([*needed, _EXPORT.sub("", _IMPORT.sub("", source))])


def _digest(text: str) -> Markup:
    """As a Content Security Policy names the one script, or style, that may run."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")


def _with_commands(sentence: str) -> Markup:
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(Markup.escape(sentence))))
