"""Estimating a gap from sampled hits: no bias, true intervals, no verdict without evidence."""

import math
import random
from statistics import fmean

import pytest
from support import run_file, run_profiles

from graphrag import Query
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Gate
from graphrag.labelling.sampling import Comparisons, Judge, next_items
from graphrag.model import Judgment

PERSON, MODEL = Judge("Ada", is_model=False), Judge("llm", is_model=True)
OTHERS = ["x", "y", "z"]


class Trial:
    """Only the document "answer" is relevant. Each seed draws another sample."""

    def __init__(self, seed, rankings, cluster=lambda n: None):
        self.queries = [
            Query(f"q{n}", f"{seed} {n}", cluster(n)) for n in range(len(rankings["old"]))
        ]
        self.judgments = []
        self.compare(rankings)

    def compare(self, rankings):
        labels = [query.label for query in self.queries]
        runs = [
            run_file(name, dict(zip(labels, own, strict=True))) for name, own in rankings.items()
        ]
        self.sweep = run_profiles(None, self.queries, runs, 3)

    def verdicts(self, judgments):
        return aggregate(PerQuery.of(self.sweep, judgments), Gate())

    def verdict(self):
        return self.verdicts(self.judgments)["new"]

    def items(self, judge=PERSON, fewest=20):
        open_ = [Comparisons(self.sweep, ["new"], self.verdicts)]
        return next_items(open_, self.judgments, judge, self.sweep.titles, (), fewest)

    def grade(self, items, judge=PERSON, grade=lambda id_: int(id_ == "answer")):
        for question, id_, _ in (item.key for item in items):
            self.judgments.append(Judgment(question, id_, grade(id_), *judge[:2], content="text"))

    def settle(self):
        while items := self.items(fewest=40):
            self.grade(items)
        return self.verdict()


def finding(rate, draw, count, own="x"):
    """Rankings that have the answer at a random rank, so often."""
    rankings = [[f"{own}{rank}" for rank in range(3)] for _ in range(count)]
    for ranking in rankings:
        if draw.random() < rate:
            ranking[draw.choice([0, 0, 1, 2])] = "answer"
    return rankings


def rivals(old, new, count=200, seed=0):
    draw = random.Random(seed)
    return {"old": finding(old, draw, count), "new": finding(new, draw, count, "y")}


def gap_in_dcg(rankings):
    def dcg(ranking):
        return 1 / math.log2(ranking.index("answer") + 2) if "answer" in ranking else 0

    return fmean(dcg(b) - dcg(a) for a, b in zip(rankings["old"], rankings["new"], strict=True))


def test_judging_every_hit_that_differs_gives_the_gap_itself():
    trial = Trial(0, rankings := rivals(0.5, 0.7))
    trial.grade(trial.items(fewest=None))
    found = trial.verdict()
    assert found.versus_baseline.delta == pytest.approx(gap_in_dcg(rankings), abs=1e-6)
    assert (found.outcome, found.judgments_to_go, found.measure) == ("better", 0, "estimated DCG")


@pytest.mark.parametrize("has_model", [False, True])
def test_a_sample_has_no_bias_and_its_intervals_hold_though_a_model_favours_one_side(has_model):
    rankings, found = rivals(0.6, 0.5), []
    for seed in range(40):
        trial, draw = Trial(seed, rankings), random.Random(seed)
        if has_model:

            def flattering(id_, draw=draw):
                return int(id_ == "answer" or (id_[0] == "y" and draw.random() < 0.4))

            trial.grade(trial.items(MODEL, None), MODEL, flattering)
        trial.grade(trial.items(fewest=None)[:200])
        found.append(trial.verdict().versus_baseline)
    truth = gap_in_dcg(rankings)
    assert fmean(versus.delta for versus in found) == pytest.approx(truth, abs=0.04)
    assert sum(low <= truth <= high for low, high in (versus.interval for versus in found)) >= 37


@pytest.mark.parametrize(("rates", "expected"), [((0.3, 0.9), "better"), ((0.9, 0.3), "worse")])
def test_a_clear_gap_is_settled_early(rates, expected):
    trial = Trial(0, rivals(*rates, count=400))
    assert trial.settle().outcome == expected
    assert len(trial.judgments) < len(Trial(0, rivals(*rates, count=400)).items(fewest=None)) / 8


@pytest.mark.parametrize("seed", range(4))
def test_a_ruined_cluster_is_named_however_much_the_rest_gains(seed):
    rankings = rivals(0.3, 0.9)
    rankings["old"][:20], rankings["new"][:20] = [["answer", "x", "y"]] * 20, [OTHERS] * 20
    found = Trial(seed, rankings, lambda n: "ruined" if n < 20 else f"c{n % 2}").settle()
    assert (found.outcome, found.better) == ("worse", False)
    assert "cluster:ruined" in found.blocking_scopes


def test_junk_on_a_few_questions_is_not_level():
    old = [["answer", "x", "y"]] * 200
    found = Trial(0, {"old": old, "new": [OTHERS] * 10 + [["answer", "y", "x"]] * 190}).settle()
    assert found.outcome in ("worse", "open")
    assert Trial(0, {"old": old, "new": [["answer", "y", "x"]] * 200}).settle().outcome == "level"


def test_a_later_profile_reuses_what_is_judged_and_gets_no_credit_for_the_rest():
    trial = Trial(0, rankings := rivals(0.3, 0.9))
    assert trial.settle().outcome == "better"
    trial.compare({"old": rankings["old"], "new": rankings["new"][:195] + rankings["old"][195:]})
    assert trial.verdict().sampled_judgments > 0.8 * len(trial.judgments)
    junk = [["j1", "j2", "j3"]] * 150
    trial.compare({"old": rankings["old"], "new": rankings["new"][:50] + junk})
    assert (trial.verdict().outcome, trial.verdict().versus_baseline) == ("open", None)


def test_a_row_that_was_passed_over_loses_little_and_skips_excuse_nothing():
    trial = Trial(0, rivals(0.3, 0.9))
    first, *others = trial.items(fewest=150)
    trial.grade(others)
    assert (trial.verdict().sampled_judgments, trial.verdict().outcome) == (149, "better")
    assert trial.items(fewest=None)[0] == first

    trial = Trial(0, rivals(0.5, 0.5))
    trial.grade(
        trial.items(fewest=None), grade=lambda id_: None if id_[0] == "y" else int(id_ == "answer")
    )
    assert trial.verdict().outcome == "open"


def test_a_gain_is_corrected_for_all_the_profiles_that_were_tried():
    queries = [Query(f"q{n}", f"{n}", relevant={"answer": 1}) for n in range(100)]
    runs = [
        run_file(name, {q.label: ["answer" if n < found else "x"] for n, q in enumerate(queries)})
        for name, found in (("old", 50), ("new", 57))
    ]
    table = PerQuery.of(run_profiles(None, queries, runs, 1))
    assert [aggregate(table, Gate(), tried=n)["new"].better for n in (1, 20)] == [True, False]
