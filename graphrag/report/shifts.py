"""For each profile: its diff against the baseline, and its rank-shift report."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS, Shifts
from graphrag.evaluation.quality import rounded
from graphrag.formats.syntax import write_text
from graphrag.model import Query, Run, Sweep
from graphrag.phrasing import printable
from graphrag.report.text import query_line

_ENCODER = msgspec.json.Encoder()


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
    ids, baseline = np.array(sweep.ids, object), sweep.runs[0]
    before = _ranked(ids, baseline)
    headings = [printable(query_line(query)) for query in sweep.queries]
    for run, shift in zip(sweep.runs, shifts, strict=True):
        diffs = list(_diffs(sweep.queries, shift, before, _ranked(ids, run)))
        write_text(folder / diff_path(run.name), _ENCODER.encode_lines(diffs).decode())
        moved = [_entry(h, d) for h, d in zip(headings, diffs, strict=True) if not d.stable_topk]
        title = f"{run.name} against {baseline.name}: {len(moved)} of {len(diffs)} queries shifted"
        write_text(folder / rank_shift_path(run.name), printable(title) + "\n" + "".join(moved))


def _diffs(
    queries: list[Query], shift: Shifts, before: list[list[str]], after: list[list[str]]
) -> Iterator[_Diff]:
    firsts, deltas = shift["first_difference"].tolist(), rounded(shift["deltas"]).tolist()
    rows = zip(queries, firsts, shift["holds"].tolist(), deltas, before, after, strict=True)
    for query, first, holds, (edge, path, coverage), old, new in rows:
        yield _Diff(
            label=query.label,
            cluster=query.cluster,
            tags=query.tags,
            top1_agreement=first != 1,
            stable_topk=first == 0,
            first_difference=first or None,
            reasons=list(compress(REASONS, holds)),
            edge_delta=edge,
            path_delta=path,
            coverage_delta=coverage,
            baseline=old,
            profile=new,
        )


def _entry(heading: str, diff: _Diff) -> str:
    return (
        f"\n{heading}\n  from rank {diff.first_difference}: {', '.join(diff.reasons)}\n"
        f"  baseline: {printable(', '.join(diff.baseline))}\n"
        f"  profile:  {printable(', '.join(diff.profile))}\n"
    )


def diff_path(profile: str) -> str:
    return f"diffs/{profile}.jsonl"


def rank_shift_path(profile: str) -> str:
    return f"rank-shifts/{profile}.txt"


def _ranked(ids: NDArray[np.object_], run: Run) -> list[list[str]]:
    if run.documents.min() >= 0:
        return list(ids[run.documents].tolist())
    return [ids[row[row >= 0]].tolist() for row in run.documents]
