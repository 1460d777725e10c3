"""The hits that a sweep's comparisons need judged, and when a comparison needs no more."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.significance import questions_to_settle
from graphrag.evaluation.verdicts import Difference, Gate, Verdict
from graphrag.model import Judgments, Query, Sweep

Outcome = Literal["better", "worse", "level", "identical", "unclear", "open"]
_FEWEST_FOR_LEVEL = 30  # questions
_FEWEST_FOR_ESTIMATE = 5


class Comparison(NamedTuple):
    """How far the labels have got with one profile against its baseline."""

    profile: str
    baseline: str
    outcome: Outcome
    """`unclear` is for when nothing is left to judge."""
    versus: Difference | None
    remaining: int = 0
    """Judgments: an estimate, or all that are left if `is_estimate` is false."""
    is_estimate: bool = False


class Pool:
    """The hits of a sweep that need a judgment, for the profiles that are being asked about."""

    def __init__(
        self, sweep: Sweep, profiles: Sequence[str], judgeable: set[str], gate: Gate
    ) -> None:
        """`judgeable` are the ids of the documents that can be shown."""
        self._sweep, self._judgeable, self._gate = sweep, judgeable, gate
        self._keys = [query.key() for query in sweep.queries]
        self._row = {key: at for at, key in reversed(list(enumerate(self._keys)))}
        baseline = sweep.runs[0]
        self._runs = {run.name: run for run in sweep.runs[1:] if run.name in profiles}
        self._identical = {
            name for name, run in self._runs.items() if (run.documents == baseline.documents).all()
        }
        self._verdicts: dict[str, Verdict] = {}
        self._table: PerQuery | None = None
        self._settled: dict[str, Outcome] = {}

    def update(self, judgments: Judgments) -> None:
        """Go through the same gates as `dvc repro`, on the queries that have any label."""
        queries = self._sweep.queries
        rows = [at for at, key in enumerate(self._keys) if queries[at].relevant or key in judgments]
        self._table = PerQuery.of(_some_queries(self._sweep, rows), judgments) if rows else None
        self._verdicts = aggregate(self._table, self._gate) if self._table else {}
        outcomes = {name: self._outcome(name, judgments) for name in self._runs}
        self._settled = {name: outcome for name, outcome in outcomes.items() if outcome}

    def wanted(self, query: Query, judgments: Judgments, passed: set[str]) -> set[str]:
        """The ids to judge for this question. `passed` are those that the judge can't tell."""
        if (row := self._row.get(query.key())) is None:
            return set()
        unsettled = self._runs.keys() - self._settled.keys()
        return set().union(*(self._missing(name, row, judgments, passed) for name in unsettled))

    def comparisons(
        self, judgments: Judgments, passed: dict[str, set[str]]
    ) -> Iterator[Comparison]:
        for name in self._runs:
            verdict, outcome = self._verdicts.get(name), self._settled.get(name)
            left: list[int] = []
            if outcome is None:
                for key, row in self._row.items():
                    missing = self._missing(name, row, judgments, passed.get(key, set()))
                    left += [len(missing)] if missing else []
                outcome = "open" if left else "unclear"
            versus = verdict.versus_baseline if verdict else None
            remaining, baseline = self._estimate(name, left), self._sweep.runs[0].name
            yield Comparison(name, baseline, outcome, versus, remaining, remaining < sum(left))

    def _outcome(self, name: str, judgments: Judgments) -> Outcome | None:
        if name in self._identical:
            return "identical"
        verdict, tolerance = self._verdicts.get(name), self._gate.tolerance
        if verdict is None or (versus := verdict.versus_baseline) is None:
            return None
        if verdict.gains:
            return "better"
        if (verdict.overall_status, verdict.gate) == ("HARD-FAIL", "quality"):
            return "worse"
        is_close = max(map(abs, versus.interval)) <= tolerance
        if is_close and versus.questions >= _FEWEST_FOR_LEVEL:
            return None if self._has_unfinished_question(name, judgments) else "level"
        return None

    def _has_unfinished_question(self, name: str, judgments: Judgments) -> bool:
        """A profile looks level where it has the baseline's hits, which were judged already."""
        for key in judgments.keys() & self._row.keys():
            skipped = {id_ for id_, judgment in judgments[key].items() if judgment.grade is None}
            if self._missing(name, self._row[key], judgments, skipped):
                return True
        return False

    def _missing(self, name: str, row: int, judgments: Judgments, passed: set[str]) -> set[str]:
        """Nothing, if a hit that can't be judged keeps the question from ever counting."""
        runs = self._sweep.runs[0], self._runs[name]
        hits = {
            self._sweep.ids[at] for run in runs for at in run.documents[row].tolist() if at >= 0
        }
        graded = (
            id_ for id_, j in judgments.get(self._keys[row], {}).items() if j.grade is not None
        )
        missing = hits.difference(self._sweep.queries[row].relevant, graded)
        return missing if missing <= self._judgeable and missing.isdisjoint(passed) else set()

    def _estimate(self, name: str, left: list[int]) -> int:
        """`left` is how many judgments each unfinished question lacks."""
        if self._table is None or not left:
            return sum(left)
        rows = self._table.rows(name)
        gaps = rows["ndcg_delta"].drop_nulls().to_numpy()
        if len(gaps) < _FEWEST_FOR_ESTIMATE:
            return sum(left)
        rivals = len(self._sweep.runs) - 1 if gaps.mean() > 0 else 1
        more = questions_to_settle(gaps, self._gate.hard_fail_p / rivals) - len(gaps)
        # A question with no relevant hit costs its judgments and tells nothing.
        per_answered = max(len(rows.filter(half_judged=False)), len(gaps)) / len(gaps)
        return math.ceil(min(more * per_answered * float(np.mean(left)), sum(left)))


def _some_queries(sweep: Sweep, rows: list[int]) -> Sweep:
    runs = [
        replace(run, documents=run.documents[rows], terms_covered=None, evidence=None)
        for run in sweep.runs
    ]
    return replace(sweep, queries=[sweep.queries[row] for row in rows], runs=runs)
