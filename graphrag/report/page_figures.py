"""The figures that the page shows, taken as they are from the summary and the per-query table."""

from typing import Any

import numpy as np
import polars as pl

from graphrag.evaluation.compare import REASONS
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.verdicts import Group, Status
from graphrag.model import Run
from graphrag.profiles.grids import POINT_MARK
from graphrag.report.inputs import ReportInputs
from graphrag.report.summary import Summary, main_reason


def figures(inputs: ReportInputs) -> dict[str, Any]:
    """By the name of each block. Arrays are by query and profile."""
    summary, sweep, table = inputs.summary, inputs.sweep, inputs.table
    scopes = Scopes(sweep.queries)
    holds = (pl.col("reasons").list.contains(reason).cast(pl.Int32) for reason in REASONS)
    return {
        "about": {
            "topK": sweep.top_k,
            "best": summary.best,
            "bestWithoutHarm": summary.best_without_harm,
            "order": summary.in_order(),
            "reasons": REASONS,
            "hasCorpus": inputs.corpus is not None,
        },
        "profiles": [_profile(summary, run) for run in sweep.runs],
        "scopes": [
            {"name": name, "members": np.sort(members).tolist()}
            for name, members in zip(scopes.names, scopes.members, strict=True)
        ],
        "queries": [{"label": query.label, "text": query.query} for query in sweep.queries],
        "history": inputs.history,
        "ndcg": table[f"ndcg@{sweep.top_k}"].T,
        "baselineNdcg": table["baseline_ndcg"].T,
        "delta": table["ndcg_delta"].T,
        "firstDifference": table["first_difference"].T,
        "reasonBits": table[pl.sum_horizontal(h * (1 << at) for at, h in enumerate(holds))].T,
    }


def _profile(summary: Summary, run: Run) -> dict[str, Any]:
    verdict = summary.profiles[run.name]
    stem, mark, _ = run.name.partition(POINT_MARK)
    return {
        "name": run.name,
        "grid": stem if mark else None,
        "settings": list(run.settings.items()),
        "isGraph": run.evidence is not None,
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
        "ndcg": group.quality.get(f"ndcg@{top_k}"),
        "recall": group.quality.get(f"recall@{top_k}"),
        "sameFirst": group.top1_agreement,
        "drift": group.drift,
        "shifts": group.rank_shifts,
        "versus": group.versus_baseline,
    }
