"""The per-query table: a row for each profile and query. Every scope and view derives from it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS, shifts
from graphrag.evaluation.evidence import quality_columns, with_judgments
from graphrag.evaluation.quality import Hits
from graphrag.model import Judgments, Query, Sweep


class PerQuery:
    """The baseline's rows come first, and every profile has the queries in one order."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.profiles: list[str] = frame["profile"].unique(maintain_order=True).to_list()
        self._length = len(frame) // len(self.profiles)

    @classmethod
    def of(cls, sweep: Sweep, judgments: Judgments) -> Self:
        """Compare every run with the baseline. docs/python.md lists the columns."""
        queries, runs = sweep.queries, sweep.runs
        hits = np.stack([run.documents for run in runs])
        figures, holds = shifts(sweep)
        figures |= quality_columns(sweep, hits, judgments)
        if runs[0].terms_covered is not None:
            figures[f"terms_covered@{sweep.top_k}"] = np.array([r.terms_covered for r in runs])
        figures["same_kind"] = np.array([[run.kind == runs[0].kind] for run in runs])
        asked = pl.DataFrame(
            [(q.label, q.query, q.cluster, list(q.tags), _relevant(q, judgments)) for q in queries],
            dict.fromkeys(["label", "query", "cluster"], pl.String)
            | dict.fromkeys(["tags", "relevant"], pl.List(pl.String)),
            orient="row",
        )
        names = pl.Series("profile", [run.name for run in runs])
        frame = pl.concat([asked] * len(runs), rechunk=True).select(
            names.gather(np.arange(len(runs)).repeat(len(queries))),
            pl.all(),
            hits=_id_lists(sweep.ids, hits),
            reasons=_reason_lists(holds),
            **_flat(figures, hits.shape[:2]),
        )
        return cls(frame)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(pl.read_parquet(path.read_bytes()))

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            self.frame.rechunk().write_parquet(file, statistics=False)

    def __getitem__(self, column: str | pl.Expr) -> NDArray[Any]:
        """By profile and query, with NaN for null."""
        values = self.frame[column] if isinstance(column, str) else self.frame.select(column)[:, 0]
        return values.to_numpy().reshape(len(self.profiles), -1)

    def rows(self, profile: str) -> pl.DataFrame:
        return self.frame.slice(self.profiles.index(profile) * self._length, self._length)

    def against_baseline(self, profile: str) -> pl.DataFrame:
        """The profile's rows, with the baseline's hits beside its own."""
        return self.rows(profile).with_columns(baseline=self.rows(self.profiles[0])["hits"])

    @cached_property
    def queries(self) -> list[Query]:
        """Without their grades."""
        asked = self.rows(self.profiles[0]).select("label", "query", "cluster", "tags")
        return [
            Query(label, text, cluster, tuple(tags)) for label, text, cluster, tags in asked.rows()
        ]

    @cached_property
    def measures(self) -> list[str]:
        return [column for column in self.frame.columns if "@" in column]


def _relevant(query: Query, judgments: Judgments) -> list[str]:
    return [id_ for id_, grade in with_judgments(query, judgments).relevant.items() if grade > 0]


def _flat(figures: Mapping[str, NDArray[Any]], shape: tuple[int, ...]) -> dict[str, pl.Series]:
    return {
        name: pl.Series(np.broadcast_to(values, shape).ravel(), nan_to_null=True)
        for name, values in figures.items()
    }


def _id_lists(ids: list[str], hits: Hits) -> pl.Series:
    flat = pl.Series([*ids, None], dtype=pl.String).gather(hits.ravel())  # the last is "no hit"
    lists = flat.reshape((-1, hits.shape[-1])).arr.to_list()
    return lists.list.drop_nulls() if flat.has_nulls() else lists


def _reason_lists(holds: NDArray[np.bool_]) -> pl.Series:
    """Each row is one of the few subsets of `REASONS`, which its bits number."""
    subsets = [
        [reason for at, reason in enumerate(REASONS) if bits >> at & 1]
        for bits in range(2 ** len(REASONS))
    ]
    bits = holds.reshape(-1, len(REASONS)) @ (1 << np.arange(len(REASONS)))
    return pl.Series(subsets, dtype=pl.List(pl.String)).gather(bits)
