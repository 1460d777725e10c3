"""A profile that fuses the runs of others, by reciprocal rank (Cormack et al., 2009)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from graphrag.hashing import hash_value
from graphrag.profiles.protocol import Retriever, Run

if TYPE_CHECKING:
    import polars as pl

    from graphrag.profiles.task import Task

RANK_CONSTANT = 60
_EXACT_DIGITS = 12  # of a sum of shares, so that the order of the members breaks no tie


class Fusion(Retriever):
    def __init__(self, name: str, path: str | None, members: Sequence[Retriever]) -> None:
        self.name, self.path, self.members = name, path, tuple(members)
        self.kind = f"fusion of ({', '.join(sorted(member.kind for member in members))})"
        self.fingerprint = hash_value(sorted(member.fingerprint for member in members))
        self.fitted_on = frozenset().union(*(member.fitted_on for member in members))

    @classmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        """A question takes as long as its slowest member does."""
        for fusion in retrievers:
            runs = [task.runs[member.name] for member in fusion.members]
            runs = [run.for_fusion or run for run in runs]
            times = zip(*(run.milliseconds for run in runs if run.milliseconds), strict=True)
            hits = fuse([run.hits for run in runs], task.depth(fusion))
            yield Run(hits, milliseconds=list(map(max, times)))


def fuse(runs: Sequence[pl.DataFrame], depth: int) -> pl.DataFrame:
    """A hit scores the sum of 1 / (60 + rank). Ties go as in trec_eval: by id, descending.

    Chunks are one hit if they have the same text. What a member gives to a whole document goes to
    the best chunk of it that another member has.
    """
    import polars as pl  # reading a profile needs no table

    from graphrag.io.sweeps import RUN, as_run, renumbered

    hit, document = ["query", "document", "chunk"], ["query", "document"]
    score, is_whole = pl.col("score"), pl.col("chunk").is_null()
    fused = (
        pl.concat(run.select(*RUN).unique(hit, keep="first", maintain_order=True) for run in runs)
        .with_columns(score=1 / (RANK_CONSTANT + pl.col("rank")))
        .sort("rank", "start", "end", nulls_last=True)
        .group_by(hit)
        .agg(score.sum().round(_EXACT_DIGITS), pl.first("start", "end", "text", "characters"))
    )
    if fused["chunk"].is_not_null().any():
        is_best = pl.struct(document).is_first_distinct()
        of_document = pl.when(is_whole).then(score).sum().over(document)
        fused = (
            fused.sort(is_whole, -score, "chunk")
            .with_columns(score + of_document * (is_best & ~is_whole))
            .filter(is_best | ~is_whole)
        )
    ranked = fused.sort("query", score, "document", "chunk", descending=[False, True, True, False])
    return as_run(renumbered(ranked).filter(pl.col("rank") <= depth))
