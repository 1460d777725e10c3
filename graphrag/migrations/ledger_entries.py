"""What earlier releases put in the ledger, so that streaks, exclusions and `check` carry on."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from graphrag.hashing import hash_value
from graphrag.io.profiles import fingerprint
from graphrag.loop.stored import Answered, BaselineRecord, Extent
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.protocol import Retriever
from graphrag.profiles.run_file import RunFile

if TYPE_CHECKING:
    import polars as pl

RENAMED_ENCODERS = {"Xenova/all-MiniLM-L6-v2": "sentence-transformers/all-MiniLM-L6-v2"}
"""The ONNX copy that 0.1.0 loaded, and the model that `graphloop upgrade` names instead."""
_UNKNOWN = "unknown"
_FORMER_NAMES = {new: old for old, new in RENAMED_ENCODERS.items()}


def keep_fingerprints(retrievers: Iterable[Retriever], recorded: Container[str | None]) -> None:
    """Let each profile keep the fingerprint under which 0.1.0 recorded it."""
    for retriever in retrievers if recorded else ():
        if retriever.fingerprint not in recorded and (former := _former(retriever)) in recorded:
            retriever.fingerprint = former


def _former(retriever: Retriever) -> str:
    if isinstance(retriever, GraphRetriever):
        encoder = retriever.profile.encoder
        former = _FORMER_NAMES.get(encoder or "", encoder)
        return fingerprint(replace(retriever.profile, encoder=former))
    if isinstance(retriever, RunFile):  # whose scores counted too
        rankings = retriever.hits.rows_by_key("label")
        return hash_value({label: dict(hits) for label, hits in rankings.items()})
    return retriever.fingerprint


def comparable_record(
    record: BaselineRecord, answers: list[Answered], now: pl.DataFrame, max_tokens: int | None
) -> tuple[list[Answered], pl.DataFrame]:
    """A record's answers and today's run, measured alike.

    Release 0.2.0 recorded top-k documents, of unknown extent, however many chunks or tokens that
    took. So today's hits count as documents too, and the record is cut to as many as they reach.
    """
    import polars as pl

    from graphrag.io.sweeps import renumbered

    if record.release:
        return answers, now
    documents = now.unique(["query", "document"], keep="first", maintain_order=True)
    reached = dict(documents["query"].value_counts().rows())
    returned = dict(now["query"].value_counts().rows())

    def comparable(number: int, answered: Answered) -> Answered:
        is_cut = number in reached and (max_tokens or reached[number] < returned[number])
        hits = answered.hits[: reached[number]] if is_cut else answered.hits
        return replace(answered, hits=hits, extents=[str(Extent(chunk=_UNKNOWN))] * len(hits))

    unknown = dict.fromkeys(["start", "end", "text", "characters"]) | {"chunk": pl.lit(_UNKNOWN)}
    documents = renumbered(documents).with_columns(**unknown).cast(now.schema)
    return [comparable(*pair) for pair in enumerate(answers)], documents
