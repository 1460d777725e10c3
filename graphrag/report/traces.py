"""For each profile: its run in TREC's format, and its trace, with a line for each hit."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.io.qrels import escape
from graphrag.model import PARTS, Run, Sweep
from graphrag.parallel import in_threads
from graphrag.report.layout import trail


def run_path(profile: str) -> str:
    return f"runs/{profile}.trec"


def trace_path(profile: str) -> str:
    return f"traces/{profile}.jsonl"


def write_traces(sweep: Sweep, folder: Path) -> None:
    labels = [query.label for query in sweep.queries]
    columns = {
        "label": labels,
        "id": sweep.ids,
        "trec_label": list(map(escape, labels)),
        "trec_id": list(map(escape, sweep.ids)),
        "evidence": list(map(trail, sweep.paths)),
    }
    texts = {name: pl.Series(values, dtype=pl.String) for name, values in columns.items()}
    for path in run_path, trace_path:
        (folder / path("")).parent.mkdir(parents=True, exist_ok=True)
    list(in_threads(partial(_write, texts, folder), sweep.runs, "Writing"))


def _write(texts: dict[str, pl.Series], folder: Path, run: Run) -> None:
    held = run.documents >= 0
    queries, ranks = np.nonzero(held)
    documents = run.documents[held]
    scores = run.scores[held].astype(np.float32 if run.evidence else np.float64)
    trace = {
        "label": texts["label"].gather(queries),
        "rank": ranks + 1,
        "id": texts["id"].gather(documents),
        "score": scores,
    }
    trace |= dict.fromkeys([*PARTS, "evidence"])
    if run.evidence:
        trace |= dict(zip(PARTS, run.evidence.parts[held].T, strict=True))
        trace["evidence"] = texts["evidence"].gather(run.evidence.paths[held])
    hits = pl.DataFrame(trace) if len(ranks) else pl.DataFrame(schema=list(trace))
    with (folder / trace_path(run.name)).open("wb") as file:
        hits.write_ndjson(file)

    lines = hits.with_columns(
        label=texts["trec_label"].gather(queries),
        id=texts["trec_id"].gather(documents),
        score=pl.Series(_in_trec_order(run)[held].astype(scores.dtype)),
        zero=pl.lit("Q0"),
        name=pl.lit(escape(run.name)),
    ).select("label", "zero", "id", "rank", "score", "name")
    with (folder / run_path(run.name)).open("wb") as file:
        lines.write_csv(file, separator=" ", include_header=False, quote_style="never")


def _in_trec_order(run: Run) -> NDArray[np.float64]:
    """Scores from which trec_eval gets the run's own order: its own, or else 1 / rank."""
    scores, documents = run.scores.astype(np.float32), run.documents
    is_tie_by_id = (scores[:, :-1] == scores[:, 1:]) & (documents[:, :-1] > documents[:, 1:])
    in_order = (scores[:, :-1] > scores[:, 1:]) | is_tie_by_id | (documents[:, 1:] < 0)
    by_rank = 1 / np.arange(1, scores.shape[1] + 1)
    return np.where(in_order.all(axis=1, keepdims=True), run.scores, by_rank)
