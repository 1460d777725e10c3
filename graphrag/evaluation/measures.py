"""Quality and cost for each profile and query. Those that trec_eval has are equal to its own.

A measure at k is the sum, over the first k hits, of what each hit adds. So a query with no hits
scores 0, and a second chunk of a document adds nothing by that document's label.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.evaluation.scopes import Table
from graphrag.model import CHARACTERS_PER_TOKEN, Query, Sweep

CURVES = "recall", "ndcg", "evidence_recall", "evidence_precision", "tokens"
"""These are given at every k, so that one can be chosen. The others are at `cutoffs`."""
_LONGEST_CURVE = 50

DISCOUNT = 1 / (pl.col("rank") + 1).log(2)
_RANK, _IS_NEW, _FOUND, _WANTED = map(pl.col, ("rank", "is_new", "found", "wanted"))
_BY_RELEVANCE = {
    "recall": _IS_NEW / _WANTED,
    "mrr": (_IS_NEW & (_FOUND == 1)) / _RANK,
    "all_found": _IS_NEW & (_FOUND == _WANTED),
    "hit_rate": _IS_NEW & (_FOUND == 1),
    "map": _IS_NEW * _FOUND / _RANK / _WANTED,
}
"""What a relevant hit adds. `Measures._answers` describes the columns."""


def cutoffs(top_k: int) -> list[int]:
    return [top_k, *(k for k in (1, 2, 5, 10) if k < top_k)]


def rounded(values: Table) -> Table:
    """As figures are reported, so that the last bits of a sum, or -0.0, never show as a change."""
    return values.round(6) + 0.0


def is_relevant(grade: float, relevant_from: float | None) -> bool:
    return grade > 0 and grade >= (relevant_from or 0)


class Measures:
    """Each figure is by profile and query, and is named as `recall@5`."""

    def __init__(self, sweep: Sweep, hits: pl.DataFrame | None = None) -> None:
        """`hits` are some of the sweep's; by default, all that are scored."""
        self._sweep, self._hits = sweep, sweep.hits if hits is None else hits
        self._ks = sorted({*range(1, min(sweep.top_k, _LONGEST_CURVE)), sweep.top_k})

    def by_labels(self, queries: Sequence[Query], relevant_from: float | None) -> dict[str, Table]:
        """All are 0 for a query with no answer. nDCG's gain is the grade, however low."""
        graded = relevant = self._answers(queries, None)
        if relevant_from:
            relevant = self._answers(queries, relevant_from)
        gains = self._summed(graded, pl.col("is_gain") * pl.col("grade") * DISCOUNT)
        sums = {
            "precision": self._summed(relevant, pl.col("is_first"))
            / np.reshape(self._ks, (-1, 1, 1)),
            "ndcg": gains / ideal_dcgs(queries, self._ks)[:, None],
        } | {name: self._summed(relevant, added) for name, added in _BY_RELEVANCE.items()}
        return self._named(sums)

    def by_evidence(self) -> dict[str, Table]:
        """By characters. NaN for a query with no evidence, or with a hit whose text is unknown."""
        if not self._sweep.evidence:
            return {}
        has_evidence = [query.label in self._sweep.evidence for query in self._sweep.queries]
        is_known = has_evidence & ~np.isnan(self._characters[-1])
        found = self._summed(self._hits, pl.col("evidence_characters"))
        sums = {
            "evidence_recall": self._summed(self._hits, pl.col("evidence_share")),
            "evidence_precision": found / np.maximum(self._characters, found).clip(1),
        }
        return self._named({name: np.where(is_known, s, np.nan) for name, s in sums.items()})

    def cost(self) -> dict[str, Table]:
        """NaN where a hit's length is unknown."""
        return self._named({"tokens": self._characters / CHARACTERS_PER_TOKEN})

    def total(self, added: pl.Expr, hits: pl.DataFrame | None = None) -> Table:
        """The sum over all of each query's hits, or over those of them that are given."""
        return self._summed(self._hits if hits is None else hits, added, depth=1)[0]

    @cached_property
    def _characters(self) -> Table:
        return self._summed(self._hits, pl.col("characters"))

    def _answers(self, queries: Sequence[Query], relevant_from: float | None) -> pl.DataFrame:
        """A row for each relevant document's first hit, and for each answer that it gives.

        An answer is a relevant document, or a group of alternatives. `is_new` is whether no earlier
        hit gave it, `found` is how many have been given so far, and `wanted` how many there are.
        `is_first` marks one row of each hit, and `is_gain` one of each hit that gives a new answer.
        """
        labels = [
            (number, id_, float(grade), answer, len(answers))
            for number, query in enumerate(queries)
            for answers in [_answers_of(query, relevant_from)]
            for answer, group in enumerate(answers)
            for id_, grade in group.items()
        ]
        schema = {"query": pl.UInt32, "document": pl.String, "grade": pl.Float64}
        table = pl.DataFrame(labels, schema | {"answer": int, "wanted": int}, orient="row")
        table = table.cast({"document": self._hits.schema["document"]}, strict=False)

        def is_first(*columns: str) -> pl.Expr:
            return pl.struct("profile", "query", *columns).is_first_distinct()

        so_far = _IS_NEW.cum_sum()

        return (
            self._hits.lazy()
            .select("profile", "query", "rank", "document")
            .join(table.lazy(), on=["query", "document"], maintain_order="left_right")
            .filter(is_first("document", "answer"))
            .with_columns(is_new=is_first("answer"), is_first=is_first("rank"))
            .with_columns(
                is_gain=_IS_NEW & is_first("rank", "is_new"),
                found=so_far - pl.when(is_first()).then(so_far - _IS_NEW).forward_fill(),
            )
            .collect(engine="in-memory")
        )

    def _summed(self, hits: pl.DataFrame, added: pl.Expr, depth: int | None = None) -> Table:
        """By k, profile and query. A null makes the sums NaN from its rank on."""
        shape = depth or len(self._ks), len(self._sweep.profiles), len(self._sweep.queries)
        rows = self._rows if hits is self._hits else self._rows_of(hits)
        first_k = hits["rank"].to_numpy().clip(max=shape[0]).astype(np.int64) - 1
        values = hits.select(added.cast(float)).to_series().to_numpy()
        cells = np.bincount(first_k * math.prod(shape[1:]) + rows, values, math.prod(shape))
        sums: Table = cells.astype(np.float64, copy=False).reshape(shape)
        for before, at_k in pairwise(sums):
            at_k += before
        return sums

    @cached_property
    def _rows(self) -> NDArray[np.int64]:
        return self._rows_of(self._hits)

    def _rows_of(self, hits: pl.DataFrame) -> NDArray[np.int64]:
        """Each hit's row in the per-query table."""
        profiles = hits["profile"].to_physical().to_numpy().astype(np.int64)
        return profiles * len(self._sweep.queries) + hits["query"].to_numpy()

    def _named(self, sums: dict[str, Table]) -> dict[str, Table]:
        usual = cutoffs(self._sweep.top_k)
        return {
            f"{name}@{k}": values[self._ks.index(k)]
            for k in dict.fromkeys([*usual, *self._ks])
            for name, values in sums.items()
            if k in usual or name in CURVES
        }


def ideal_dcgs(queries: Sequence[Query], ks: Sequence[int]) -> Table:
    """By k and query: the discounted cumulative gain of its answers, best first; 1 for none."""
    grades = [
        [max(group.values()) for group in _answers_of(query, None)] or [1] for query in queries
    ]
    best_first = np.zeros((len(queries), depth := min(max(map(len, grades)), max(ks))))
    for row, own in zip(best_first, grades, strict=True):
        row[: len(own)] = sorted(own, reverse=True)[:depth]
    gains = np.cumsum(best_first / np.log2(np.arange(depth) + 2), axis=1)
    return gains.T[np.minimum(ks, depth) - 1]


def _answers_of(query: Query, relevant_from: float | None) -> list[dict[str, float]]:
    """Each answer as the relevant documents that give it, with their grades."""
    grades = {id_: g for id_, g in query.relevant.items() if is_relevant(g, relevant_from)}
    groups = [{id_: grades[id_] for id_ in ids if id_ in grades} for ids in query.alternatives]
    grouped = {id_ for group in groups for id_ in group}
    alone = [{id_: grade} for id_, grade in grades.items() if id_ not in grouped]
    return alone + [group for group in groups if group]
