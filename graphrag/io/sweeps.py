"""A sweep on disk, as one stage hands it to the next: arrays, and JSON for the rest."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from graphrag.io.syntax import read_json
from graphrag.model import AskedTerm, Evidence, EvidencePath, Query, Run, Sweep


class _Header(msgspec.Struct):
    name: str
    kind: str
    fitted_on: list[str]
    has_evidence: bool
    settings: dict[str, str]


class _Tables(msgspec.Struct):
    queries: list[Query]
    top_k: int
    headers: list[_Header]
    ids: list[str]
    titles: list[str]
    paths: list[EvidencePath]
    unknown_relevant: dict[str, list[str]]
    notes: list[str]
    terms: list[list[AskedTerm]]


def save_sweep(sweep: Sweep, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shared = {name: value for name, value in vars(sweep).items() if name != "runs"}
    headers = [
        _Header(r.name, r.kind, sorted(r.fitted_on), bool(r.evidence), r.settings)
        for r in sweep.runs
    ]
    tables = _Tables(headers=headers, **shared)
    (folder / "tables.json").write_bytes(msgspec.json.encode(tables))
    with (folder / "runs.npy").open("wb") as file:
        for run in sweep.runs:
            covered = np.zeros(0) if run.terms_covered is None else run.terms_covered
            further = np.zeros(0) if run.further is None else run.further
            evidence = vars(run.evidence).values() if run.evidence else ()
            arrays: list[Any] = [run.documents, run.scores, covered, further, *evidence]
            for array in arrays:
                np.save(file, array)


def load_sweep(folder: Path) -> Sweep:
    shared = msgspec.structs.asdict(read_json(folder / "tables.json", _Tables))
    runs = []
    with (folder / "runs.npy").open("rb") as file:
        for header in shared.pop("headers"):
            documents, scores, covered, further = (np.load(file) for _ in range(4))
            parts = [np.load(file) for _ in fields(Evidence) if header.has_evidence]
            runs.append(
                Run(
                    header.name,
                    documents,
                    scores,
                    covered if len(covered) else None,
                    Evidence(*parts) if parts else None,
                    header.kind,
                    frozenset(header.fitted_on),
                    settings=header.settings,
                    further=further if len(further) else None,
                )
            )
    return Sweep(runs=runs, **shared)
