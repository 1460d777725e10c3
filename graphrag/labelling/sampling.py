"""Which hits to judge next: those that come next in the samples of the comparisons still open.

evaluation/estimates.py says what a sample is. Judging by any other order, such as the questions
that moved most, would settle things sooner and wrongly.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from graphrag.evaluation.estimates import FEWEST_JUDGMENTS, hits_to_judge
from graphrag.evaluation.judged import PASSAGE
from graphrag.evaluation.verdicts import CLUSTER, Verdict
from graphrag.model import Judgments, Query, Sweep

GROWTH = 0.125
"""A sample grows by this share between two looks at the verdict."""
_FEWEST_IN_CLUSTER = 5
_HIT = ["query", "document", "passage"]


class Item(NamedTuple):
    """One hit to judge. It says nothing of who found it, or at what rank."""

    query: Query
    document: str
    chunk: str | None
    """The hash of its text, if it is judged as a chunk; None if as the document."""
    text: str | None
    """The chunk as it was returned."""

    @property
    def key(self) -> tuple[str, str, str | None]:
        return self.query.key(), self.document, self.chunk


class Judge(NamedTuple):
    name: str
    is_model: bool
    sees_passages: bool = True
    """False for a function that is given only the document."""


@dataclass(frozen=True)
class Comparisons:
    """Some of a sweep's profiles, each against its baseline."""

    sweep: Sweep
    profiles: Sequence[str]
    verdicts: Callable[[Judgments], Mapping[str, Verdict]]
    """As `dvc repro` or `check` would give them."""
    relevant_from: float | None = None
    must_know_quality: bool = False
    """Whether a failing status that only lacks judgments keeps a comparison open."""

    def wanted(
        self,
        judgments: Judgments,
        judge: Judge,
        is_askable: Callable[[Item], bool],
        fewest: int | None,
    ) -> list[tuple[float, Item]]:
        """The next hits, each after its priority. `fewest` is for each open comparison; with None,
        all that can move any comparison are given."""
        verdicts = self.verdicts(judgments) if fewest else {}
        hits = hits_to_judge(self.sweep, judgments, self.relevant_from, judge.sees_passages)
        kind = "model" if judge.is_model else "person"
        hits = hits.with_columns(
            priority=f"{kind}_priority", is_judged=pl.col(f"{kind}_by").is_not_null()
        )
        hits = hits.drop_nulls("priority").sort("priority", maintain_order=True)
        texts, wanted = self._texts(), list[tuple[float, Item]]()

        def take(rows: pl.DataFrame, least: int | None) -> None:
            rows = rows.unique("random", keep="first", maintain_order=True)
            most = least and max(least, math.ceil(GROWTH * len(rows.filter("is_judged"))))
            left = rows.filter(~pl.col("is_judged")).select("priority", *_HIT)
            items = (
                (priority, Item(self.sweep.queries[number], id_, chunk, texts.get(chunk)))
                for priority, number, id_, chunk in left.iter_rows()
            )
            wanted.extend(islice((pair for pair in items if is_askable(pair[1])), most))

        if fewest is None:
            take(hits.filter(pl.col("profile").is_in(self.profiles)), None)
            return wanted
        for name in self.profiles:
            own, verdict = hits.filter(profile=name), verdicts[name]
            if not self._is_open(verdict, judge):
                continue
            is_audit = verdict.by_model_alone and not judge.is_model
            before, clusters = len(wanted), [] if is_audit else _clusters_in_doubt(verdict)
            for cluster in clusters:
                take(own.filter(cluster=cluster), max(_FEWEST_IN_CLUSTER, fewest // len(clusters)))
            if len(wanted) == before and (not clusters or self.must_know_quality):
                take(own, fewest)
        return wanted

    def _is_open(self, verdict: Verdict, judge: Judge) -> bool:
        """To a person, what a model alone has settled is still open."""
        rests_on_a_model = verdict.by_model_alone or (
            verdict.model_labelled > 0 and not verdict.sampled_judgments
        )
        lacks_grades = self.must_know_quality and not verdict.quality_known
        return (
            bool(verdict.judgments_to_go)
            or lacks_grades
            or (rests_on_a_model and not judge.is_model)
        )

    def _texts(self) -> dict[str | None, str]:
        chunks = self.sweep.hits.select(PASSAGE, "text").drop_nulls()
        return dict(chunks.unique("passage", keep="first", maintain_order=True).rows())


def next_items(
    comparisons: Sequence[Comparisons],
    judgments: Judgments,
    judge: Judge,
    documents: Container[str],
    passed: Container[object] = (),
    fewest: int | None = FEWEST_JUDGMENTS,
) -> list[Item]:
    """What to judge before the next look, in order, so that any first part of it counts.

    `documents` are those that can be shown, and `passed` the keys of items not to ask again.
    """

    def is_askable(item: Item) -> bool:
        has_text = bool(item.text) if item.chunk else item.document in documents
        return has_text and item.key not in passed

    wanted = [
        pair for own in comparisons for pair in own.wanted(judgments, judge, is_askable, fewest)
    ]
    return list({item.key: item for _, item in sorted(wanted, key=lambda pair: pair[0])}.values())


def _clusters_in_doubt(verdict: Verdict) -> list[str]:
    """Those that are all that keeps a gain from being settled; none if more than clusters does."""
    scopes = dict.fromkeys([*verdict.unproven_scopes, *verdict.harmed_scopes])
    if verdict.gains and verdict.sampled_judgments and all(s.startswith(CLUSTER) for s in scopes):
        return [scope.removeprefix(CLUSTER) for scope in scopes]
    return []
