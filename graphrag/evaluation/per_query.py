"""The per-query table: a row for each profile and query. Every scope and view derives from it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.evaluation.compare import REASONS, shifts
from graphrag.evaluation.estimates import estimate_columns
from graphrag.evaluation.judged import graded_hits, with_judgments
from graphrag.evaluation.labelled import label_columns, was_tuned_on
from graphrag.evaluation.measures import Measures, is_relevant
from graphrag.evaluation.scopes import Scopes
from graphrag.model import RUN_FILE, Judgment, Judgments, Query, Sweep

_ASKED = pl.Schema(
    dict.fromkeys(["label", "query", "question", "cluster"], pl.String())
    | dict.fromkeys(["tags", "relevant"], pl.List(pl.String))
    | {"count": pl.Int64()}
)


class PerQuery:
    """The baseline's rows come first, and every profile has the queries in one order."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.profiles: list[str] = frame["profile"].unique(maintain_order=True).to_list()
        self._length = len(frame) // len(self.profiles)

    @classmethod
    def of(
        cls,
        sweep: Sweep,
        judgments: Judgments = (),
        relevant_from: float | None = None,
        as_labels: Judgments = (),
    ) -> Self:
        """Compare every run with the baseline. docs/python.md lists the columns.

        A sample of hits says little of any one question, so its judgments count as labels only on
        questions that have some already, or if they are in `as_labels` too.
        """
        queries, profiles, measures = sweep.queries, sweep.profiles, Measures(sweep)
        figures, holds = shifts(sweep, measures)
        labels = [*as_labels, *_among_labels(queries, judgments)]
        figures |= label_columns(sweep, measures, figures.pop("moved"), labels, relevant_from)
        figures |= estimate_columns(sweep, judgments, relevant_from, figures)
        figures["tuned_on"] = was_tuned_on(sweep)
        figures["model_written"] = np.array([bool(query.written_by) for query in queries])
        relevant, figures["unanswered"] = _answers(sweep, measures, judgments, relevant_from)
        if sweep.terms_covered:
            figures[f"terms_covered@{sweep.top_k}"] = np.array(sweep.terms_covered)
        figures |= measures.cost()
        figures["chunks"] = measures.total(pl.col("chunk").is_not_null()).astype(np.int32)
        figures["outside_filter"] = measures.total(pl.col("breaks_filter")).astype(np.int32)
        figures["same_kind"] = np.array([[each.kind == profiles[0].kind] for each in profiles])
        figures["drift_can_fail"] = figures["same_kind"] & (
            profiles[0].is_graph or profiles[0].kind == RUN_FILE
        )

        def described(query: Query, relevant: list[str]) -> tuple[object, ...]:
            scopes = query.cluster, list(query.tags)
            return query.label, query.query, query.key(), *scopes, relevant, query.count

        asked = pl.DataFrame(list(map(described, queries, relevant)), _ASKED, orient="row")
        names = pl.Series("profile", [profile.name for profile in profiles])
        frame = pl.concat([asked] * len(profiles), rechunk=True).select(
            names.gather(np.arange(len(profiles)).repeat(len(queries))),
            pl.all(),
            hits=_id_lists(list(sweep.titles), sweep.by_rank("document")),
            reasons=_reason_lists(holds),
        )
        return cls(frame.hstack(_flat(figures, holds.shape[:2])))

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
        """Without their labels, filters and histories."""
        asked = self.rows(self.profiles[0]).select("label", "query", "cluster", "tags", "count")
        return [
            Query(label, text, cluster, tuple(tags), count=count)
            for label, text, cluster, tags, count in asked.rows()
        ]

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.queries, self.rows(self.profiles[0])["question"])

    @cached_property
    def measures(self) -> list[str]:
        """Of quality and of cost. The first is at top-k."""
        return [column for column in self.frame.columns if "@" in column]

    @cached_property
    def top_k(self) -> int:
        return int(self.measures[0].partition("@")[2])


def _among_labels(queries: Sequence[Query], judgments: Judgments) -> list[Judgment]:
    labelled = {judgment.question for judgment in judgments if not judgment.is_sampled}
    labelled |= {query.key() for query in queries if query.relevant} if judgments else set()
    return [judgment for judgment in judgments if judgment.question in labelled]


def _answers(
    sweep: Sweep, measures: Measures, judgments: Judgments, relevant_from: float | None
) -> tuple[list[list[str]], NDArray[np.bool_]]:
    """Each query's relevant documents; and where it has none, though every hit has a grade."""
    grades = [dict(query.relevant) for query in with_judgments(sweep.queries, judgments)]
    if any(judgment.chunk for judgment in judgments):
        hits = graded_hits(sweep, judgments).drop_nulls("grade").sort("grade", "document")
        for number, id_, grade in hits.select("query", "document", "grade").iter_rows():
            grades[number][id_] = grade
    relevant = [[id_ for id_, g in own.items() if is_relevant(g, relevant_from)] for own in grades]
    is_unanswered = np.zeros((len(sweep.profiles), len(grades)), bool)
    suspects = [n for n, own in enumerate(grades) if own and not relevant[n]]
    if suspects:
        hits = graded_hits(
            replace(sweep, run=sweep.hits.filter(pl.col("query").is_in(suspects))), judgments
        )
        pairs = hits.select("query", "document").iter_rows()
        is_labelled = pl.Series(
            [id_ in sweep.queries[n].relevant for n, id_ in pairs], dtype=pl.Boolean
        )
        ungraded = measures.total(pl.col("grade").is_null() & ~is_labelled, hits)
        is_unanswered[:, suspects] = ungraded[:, suspects] == 0
    return relevant, is_unanswered


def _flat(figures: Mapping[str, NDArray[Any]], shape: tuple[int, ...]) -> list[pl.Series]:
    return [
        pl.Series(name, np.broadcast_to(values, shape).ravel(), nan_to_null=True)
        for name, values in figures.items()
    ]


def _id_lists(ids: list[str], hits: NDArray[np.int64]) -> pl.Series:
    flat = pl.Series([*ids, None], dtype=pl.String).gather(hits.ravel())  # the last is "no hit"
    lists = flat.reshape((-1, hits.shape[-1])).arr.to_list()
    return lists.list.drop_nulls() if flat.has_nulls() else lists


def _reason_lists(holds: NDArray[np.bool_]) -> pl.Series:
    """Each row is one of the few subsets of `REASONS`, which its bits number."""
    bits = holds.reshape(-1, len(REASONS)) @ (1 << np.arange(len(REASONS)))
    found, rows = np.unique(bits, return_inverse=True)
    subsets = [[reason for at, reason in enumerate(REASONS) if own >> at & 1] for own in found]
    return pl.Series(subsets, dtype=pl.List(pl.String)).gather(rows)
