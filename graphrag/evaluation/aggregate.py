"""Per-query figures to a verdict for each profile, scope by scope."""

import math
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS, Shifts
from graphrag.evaluation.gate import gate_for, is_better, status_of
from graphrag.evaluation.quality import measure, rounded
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.significance import differences
from graphrag.evaluation.verdicts import FAILING, Gate, Group, Verdict, worst
from graphrag.model import Sweep


def aggregate(sweep: Sweep, shifts: Shifts, gate: Gate) -> dict[str, Verdict]:
    scopes, measures = Scopes(sweep.queries), measure(sweep)
    versus = differences(measures[f"ndcg@{sweep.top_k}"], scopes, gate.hard_fail_p)
    sizes, labelled = scopes.sizes.tolist(), scopes.labelled.tolist()
    verdicts = {}
    for profile, run in enumerate(sweep.runs):
        first, primary = (
            shifts[profile]["first_difference"],
            shifts[profile]["holds"].argmax(axis=1),
        )
        top1, stable = (_by_scope(scopes.mean(kept)) for kept in (first != 1, first == 0))
        deltas = _by_scope(scopes.mean(shifts[profile]["deltas"].T))
        reasons = scopes.sum(primary == np.arange(len(REASONS))[:, None]).astype(int).T.tolist()
        quality = _by_scope(scopes.labelled_mean(np.stack([m[profile] for m in measures.values()])))
        covered = None if run.terms_covered is None else _by_scope(scopes.mean(run.terms_covered))
        groups = []
        for at, size in enumerate(sizes):
            edge, path, coverage = (None if math.isnan(delta) else delta for delta in deltas[at])
            figures = dict(zip(measures, quality[at], strict=True)) if labelled[at] else {}
            if covered:
                figures[f"terms_covered@{sweep.top_k}"] = covered[at]
            group = Group(
                status="too-small",
                gate=gate_for(size, labelled[at]),
                queries=size,
                labelled=labelled[at],
                unlabelled=size - labelled[at],
                top1_agreement=top1[at],
                stable_topk=stable[at],
                rank_shifts=sum(reasons[at][:-1]),
                avg_edge_delta=edge,
                avg_path_delta=path,
                avg_coverage_delta=coverage,
                reasons={
                    name: count for name, count in zip(REASONS, reasons[at], strict=True) if count
                },
                quality=figures,
                versus_baseline=versus[profile][at],
            )
            group.status = status_of(group, versus[profile][0], gate)
            groups.append(group)
        verdicts[run.name] = _verdict(dict(zip(scopes.names, groups, strict=True)), gate)
    return verdicts


def _by_scope(values: NDArray[np.float64]) -> list[Any]:
    return rounded(values.T).tolist()


def _verdict(scopes: dict[str, Group], gate: Gate) -> Verdict:
    groups = list(scopes.values())
    status = worst(group.status for group in groups)
    blocking = [name for name, group in scopes.items() if group.status == status in FAILING]

    def of_kind(prefix: str) -> dict[str, Group]:
        return {n.removeprefix(prefix): g for n, g in scopes.items() if n.startswith(prefix)}

    return Verdict(
        **asdict(replace(groups[0], status=status)),
        overall_status=groups[0].status,
        blocking_scopes=blocking,
        quality_known=not blocking or any(scopes[name].gate == "quality" for name in blocking),
        better=is_better(groups, gate),
        cluster_summaries=of_kind("cluster:"),
        tag_summaries=of_kind("tag:"),
    )
