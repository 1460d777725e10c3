"""The hits that a sweep's comparisons need judged, and when a comparison needs no more."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Difference, Gate, Verdict
from graphrag.model import Judgments, Query, Sweep

Outcome = Literal["better", "worse", "level", "identical", "unclear", "open"]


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
        self._ids, hits = list(sweep.titles), sweep.by_rank("document")
        self._baseline, runs = hits[0], zip(sweep.profiles[1:], hits[1:], strict=True)
        self._runs = {profile.name: run for profile, run in runs if profile.name in profiles}
        self._identical = {name for name, run in self._runs.items() if (run == hits[0]).all()}
        self._verdicts: dict[str, Verdict] = {}
        self._settled: dict[str, Outcome] = {}

    def update(self, judgments: Judgments) -> None:
        """Go through the same gates as `dvc repro`."""
        table = PerQuery.of(self._sweep, judgments, self._gate.relevant_from)
        self._verdicts = aggregate(table, self._gate)
        outcomes = {name: self._outcome(name) for name in self._runs}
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
            yield Comparison(name, self._sweep.profiles[0].name, outcome, versus, sum(left))

    def _outcome(self, name: str) -> Outcome | None:
        outcome = "identical" if name in self._identical else self._verdicts[name].outcome
        return None if outcome == "open" else outcome

    def _missing(self, name: str, row: int, judgments: Judgments, passed: set[str]) -> set[str]:
        """Nothing, if a hit that can't be judged keeps the question from ever counting."""
        runs = self._baseline, self._runs[name]
        hits = {self._ids[at] for run in runs for at in run[row].tolist() if at >= 0}
        graded = (
            id_ for id_, j in judgments.get(self._keys[row], {}).items() if j.grade is not None
        )
        missing = hits.difference(self._sweep.queries[row].relevant, graded)
        return missing if missing <= self._judgeable and missing.isdisjoint(passed) else set()
