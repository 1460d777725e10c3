"""For each profile: its diff against the baseline, and its rank-shift report."""

from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS, Shifts
from graphrag.formats.syntax import write_text
from graphrag.model import Run, Sweep
from graphrag.report.layout import printable
from graphrag.report.text import query_line


class _Diff(msgspec.Struct, gc=False):
    label: str
    cluster: str | None
    tags: tuple[str, ...]
    top1_agreement: bool
    stable_topk: bool
    first_difference: int | None
    reasons: list[str]
    edge_delta: float  # NaN is written as null
    path_delta: float
    coverage_delta: float
    baseline: list[str]
    profile: list[str]


def write_shifts(sweep: Sweep, shifts: Shifts, folder: Path) -> None:
    ids = np.array(sweep.ids, object)
    before = _ranked(ids, sweep.runs[0])
    lines = [printable(query_line(query)) for query in sweep.queries]
    shown = np.array([printable(id_) for id_ in sweep.ids], object)
    shown_before = [", ".join(ranking) for ranking in _ranked(shown, sweep.runs[0])]
    by_mask = [
        [r for at, r in enumerate(REASONS) if mask >> at & 1] for mask in range(1 << len(REASONS))
    ]
    encoder = msgspec.json.Encoder()
    for run, shift in zip(sweep.runs, shifts, strict=True):
        firsts, after = shift["first_difference"].tolist(), _ranked(ids, run)
        reasons = [
            by_mask[mask] for mask in np.packbits(shift["holds"], 1, "little").ravel().tolist()
        ]
        deltas = (shift["deltas"].round(6) + 0.0).tolist()
        diffs = [
            _Diff(
                q.label,
                q.cluster,
                q.tags,
                first != 1,
                first == 0,
                first or None,
                why,
                edge,
                path,
                coverage,
                old,
                new,
            )
            for q, first, why, (edge, path, coverage), old, new in zip(
                sweep.queries, firsts, reasons, deltas, before, after, strict=True
            )
        ]
        write_text(folder / diff_path(run.name), encoder.encode_lines(diffs).decode())

        moved = [
            f"\n{line}\n  from rank {first}: {', '.join(why)}\n"
            f"  baseline: {old}\n  profile:  {', '.join(new)}\n"
            for line, first, why, old, new in zip(
                lines, firsts, reasons, shown_before, _ranked(shown, run), strict=True
            )
            if first
        ]
        title = (
            f"{run.name} against {sweep.runs[0].name}: {len(moved)} of {len(lines)} queries shifted"
        )
        write_text(folder / rank_shift_path(run.name), printable(title) + "\n" + "".join(moved))


def diff_path(profile: str) -> str:
    return f"diffs/{profile}.jsonl"


def rank_shift_path(profile: str) -> str:
    return f"rank-shifts/{profile}.txt"


def _ranked(ids: NDArray[np.object_], run: Run) -> list[list[str]]:
    if run.documents.min() >= 0:
        return list(ids[run.documents].tolist())
    return [ids[row[row >= 0]].tolist() for row in run.documents]
