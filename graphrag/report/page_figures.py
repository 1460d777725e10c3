"""The figures that the page shows, taken as they are from the summary and the per-query table."""

from typing import Any

import numpy as np
import polars as pl

from graphrag.evaluation.compare import REASONS
from graphrag.evaluation.verdicts import Group, Status
from graphrag.model import ProfileInfo
from graphrag.profiles.grids import POINT_MARK
from graphrag.report.inputs import ReportInputs
from graphrag.report.summary import Summary, main_reason


def figures(inputs: ReportInputs) -> dict[str, Any]:
    """By the name of each block. Arrays are by query and profile."""
    summary, sweep, table = inputs.summary, inputs.sweep, inputs.table
    scopes = table.scopes
    holds = (pl.col("reasons").list.contains(reason).cast(pl.Int32) for reason in REASONS)
    return {
        "about": {
            "measure": summary.profiles[summary.baseline].measure,
            "topK": sweep.top_k,
            "best": summary.best,
            "bestWithoutHarm": summary.best_without_harm,
            "order": summary.in_order(),
            "reasons": REASONS,
            "hasCorpus": inputs.corpus is not None,
        },
        "profiles": [_profile(summary, run) for run in sweep.profiles],
        "scopes": [
            {"name": name, "members": np.sort(members).tolist()}
            for name, members in zip(scopes.names, scopes.members, strict=True)
        ],
        "queries": [{"label": query.label, "text": query.query} for query in sweep.queries],
        "history": inputs.history,
        "ndcg": table["score"].T,
        "baselineNdcg": table["baseline_score"].T,
        "delta": table["delta"].T,
        "firstDifference": table["first_difference"].T,
        "reasonBits": table[pl.sum_horizontal(h * (1 << at) for at, h in enumerate(holds))].T,
    }


def _profile(summary: Summary, run: ProfileInfo) -> dict[str, Any]:
    verdict = summary.profiles[run.name]
    stem, mark, _ = run.name.partition(POINT_MARK)
    return {
        "name": run.name,
        "grid": stem if mark else None,
        "settings": list(run.settings.items()),
        "isGraph": run.is_graph,
        "status": verdict.status,
        "mainReason": main_reason(verdict),
        "blocking": verdict.blocking_scopes,
        "harmed": verdict.harmed_scopes,
        "qualityKnown": verdict.quality_known,
        "gains": verdict.gains,
        "cells": [_cell(status, group, summary.top_k) for _, status, group in verdict.scopes()],
    }


def _cell(status: Status, group: Group, top_k: int) -> dict[str, Any]:
    return {
        "status": status,
        "gate": group.gate,
        "needsLabels": group.needs_labels,
        "labelled": group.labelled,
        "modelLabelled": group.model_labelled,
        "ndcg": group.score,
        "recall": group.quality.get(f"recall@{top_k}"),
        "sameFirst": group.top1_agreement,
        "drift": group.drift,
        "shifts": group.rank_shifts,
        "versus": group.versus_baseline,
    }
