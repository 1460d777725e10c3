"""The table of a run, and a sweep on disk as one stage hands it to the next."""

from dataclasses import fields
from pathlib import Path

import msgspec
import polars as pl

from graphrag.io.files import read_json
from graphrag.model import PARTS, Sweep

RUN = pl.Schema(
    {
        "query": pl.UInt32(),  # its position among the queries
        "rank": pl.UInt32(),  # from 1
        "document": pl.String(),
        "start": pl.Int64(),  # in the document's text, where that is known
        "end": pl.Int64(),
        "text": pl.String(),  # as the retriever returned it; null where the span says it all
        "score": pl.Float64(),
        "chunk": pl.String(),  # tells a document's chunks apart; null if the hit is the document
        "characters": pl.Int64(),  # that it puts into a prompt, where that is known
    }
)
"""What every retriever gives. A sweep adds these:

- `profile`. It and `document` are enums there, of `Sweep.profiles` and `Sweep.titles`.
- `evidence_characters` and `evidence_share`: how much of its question's evidence the hit is the
  first to bring.
- `breaks_filter`: whether its document fails its question's `where`.
"""
BASELINE_PARTS = [f"baseline_{part}" for part in PARTS]
GRAPH_COLUMNS = pl.Schema(
    dict.fromkeys([*PARTS, *BASELINE_PARTS], pl.Float32()) | {"steps": pl.Int32()}
)
"""Why the graph retriever scored a hit as it did: the parts under its own weights and under the
baseline's, and its path's position in `Sweep.paths`. They are null for other retrievers."""

_RUN_FILE, _REST_FILE = "run.parquet", "sweep.json"
_Rest = msgspec.defstruct(
    "_Rest",
    [(f.name, f.type) for f in fields(Sweep) if f.name not in ("run", "timing")],
    module=Sweep.__module__,
)
"""Timings are left out, so that the same hits give the same bytes."""


def as_run(hits: pl.DataFrame) -> pl.DataFrame:
    """With the columns of `RUN`, in order. Those that it lacks are null."""
    return hits.select(
        (pl.col(name) if name in hits.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in RUN.items()
    )


def renumbered(hits: pl.DataFrame) -> pl.DataFrame:
    """One profile's hits, in order of query and best first, with ranks that have no gaps."""
    row = pl.int_range(pl.len(), dtype=pl.UInt32)
    first_of_query = pl.when(pl.col("query").ne_missing(pl.col("query").shift())).then(row)
    return hits.with_columns(rank=row - first_of_query.forward_fill() + 1)


def save_sweep(sweep: Sweep, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rest = _Rest(*(getattr(sweep, name) for name in _Rest.__struct_fields__))
    (folder / _REST_FILE).write_bytes(msgspec.json.encode(rest))
    with (folder / _RUN_FILE).open("wb") as file:
        # In one row group, Parquet's dictionary holds each text once.
        sweep.run.rechunk().write_parquet(
            file, compression="lz4", statistics=False, row_group_size=max(len(sweep.run), 1)
        )


def load_sweep(folder: Path) -> Sweep:
    rest = msgspec.structs.asdict(read_json(folder / _REST_FILE, _Rest))
    return Sweep(run=pl.read_parquet((folder / _RUN_FILE).read_bytes()), **rest)
