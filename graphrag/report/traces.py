"""For each profile: its run in TREC's format, and its trace, with a line for each hit."""

from functools import partial
from pathlib import Path

import polars as pl

from graphrag.io.qrels import escape
from graphrag.model import PARTS, ProfileInfo, Sweep
from graphrag.parallel import in_threads
from graphrag.profiles.labels import CHUNK_MARK
from graphrag.report.layout import trail


def run_path(profile: str) -> str:
    return f"runs/{profile}.trec"


def trace_path(profile: str) -> str:
    return f"traces/{profile}.jsonl"


def write_traces(sweep: Sweep, folder: Path) -> None:
    labels = [query.label for query in sweep.queries]
    columns = {
        "label": labels,
        "trec_label": list(map(escape, labels)),
        "trec_id": list(map(escape, sweep.titles)),
        "evidence": list(map(trail, sweep.paths)),
    }
    texts = {name: pl.Series(values, dtype=pl.String) for name, values in columns.items()}
    for path in run_path, trace_path:
        (folder / path("")).parent.mkdir(parents=True, exist_ok=True)
    runs = [(profile, sweep.hits_of(profile.name)) for profile in sweep.profiles]
    list(in_threads(partial(_write, texts, folder), runs, "Writing"))


def _write(
    texts: dict[str, pl.Series], folder: Path, run: tuple[ProfileInfo, pl.DataFrame]
) -> None:
    profile, hits = run
    hits = hits.cast({"score": pl.Float32}) if profile.is_graph else hits
    has_chunks = hits["chunk"].is_not_null().any()
    trace = hits.select(
        texts["label"].gather(hits["query"]).alias("label"),
        *("rank", pl.col("document").alias("id"), "score", *PARTS),
        texts["evidence"].gather(hits["steps"]).alias("evidence"),
        *(["start", "end", "text"] if has_chunks else []),
    )
    with (folder / trace_path(profile.name)).open("wb") as file:
        trace.write_ndjson(file)

    id_ = pl.lit(texts["trec_id"].gather(hits["document"].to_physical()))
    if not profile.is_graph or has_chunks:  # trec_eval refuses a document that comes twice
        is_first = pl.struct("query", "document").is_first_distinct()
        id_ = pl.when(is_first).then(id_).otherwise(id_ + CHUNK_MARK + pl.col("rank").cast(str))
    lines = hits.select(
        label=texts["trec_label"].gather(hits["query"]),
        zero=pl.lit("Q0"),
        id=id_,
        rank="rank",
        score=_in_trec_order().cast(hits.schema["score"]),
        name=pl.lit(escape(profile.name)),
    )
    with (folder / run_path(profile.name)).open("wb") as file:
        lines.write_csv(file, separator=" ", include_header=False, quote_style="never")


def _in_trec_order() -> pl.Expr:
    """Scores from which trec_eval gets the run's own order: its own, or else 1 / rank."""
    score, document = pl.col("score").cast(pl.Float32), pl.col("document").to_physical()
    is_tie_by_id = (score.shift() == score) & (document.shift() > document)
    follows = (pl.col("rank") == 1) | (score.shift() > score) | is_tie_by_id
    is_in_order = ~pl.col("query").is_in(pl.col("query").filter(~follows).implode())
    return pl.when(is_in_order).then("score").otherwise(1 / pl.col("rank"))
