"""Comparison, quality and the gates."""

import random

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from scipy import stats
from support import judge, random_corpus, run_profiles, write

from graphrag import Index, Profile, Query, evaluate
from graphrag.evaluation.per_query import PerQuery
from graphrag.io.sweeps import BASELINE_PARTS, as_run
from graphrag.model import GRAPH, PARTS, ProfileInfo, Sweep

RIGHT, WRONG = ["answer", "x"], ["x", "y"]


def labelled(count, cluster=None):
    return [Query(f"{cluster}{n}", "?", cluster, (), {"answer": 1}) for n in range(count)]


def answering(queries, right):
    return {q.label: RIGHT if right(n, q) else WRONG for n, q in enumerate(queries)}


@pytest.mark.parametrize("seed", range(10))
def test_quality_equals_trec_eval_with_ties_grades_and_gaps(seed, tmp_path):
    level = seed % 3 + 1
    draw, ids = random.Random(seed), [f"d{n}" for n in range(25)]
    qrels = {
        f"q{n}": {d: draw.randint(0, 3) for d in draw.sample(ids, draw.randint(1, 8))} | {"d0": 1}
        for n in range(30)
    }
    scores = {
        label: {
            d: draw.randint(0, 5) + draw.choice([0, 1e-3])
            for d in draw.sample(ids, draw.randint(1, 10))
        }
        for label in list(qrels)[2:]
    }
    queries = [Query(label, "?", relevant=grades) for label, grades in qrels.items()]
    lines = (f"{q} Q0 {d} 0 {score} r\n" for q, hits in scores.items() for d, score in hits.items())
    ours = evaluate(
        queries, {"r": write(tmp_path / "r.trec", "".join(lines))}, gate={"relevant_from": level}
    ).per_query
    names = {
        f"{a}@{k}": f"{b}_{k}"
        for a, b in [
            ("recall", "recall"),
            ("precision", "P"),
            ("ndcg", "ndcg_cut"),
            ("map", "map_cut"),
            ("hit_rate", "success"),
        ]
        for k in (1, 2, 5, 10)
    }
    names |= {"mrr@10": "recip_rank", "ndcg@7": "ndcg_cut_7", "recall@3": "recall_3"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(names.values()), level).evaluate(scores)
    for name, key in names.items():
        assert ours[name].to_list() == pytest.approx(
            [theirs.get(label, {key: 0})[key] for label in qrels]
        )


def test_unanswered_queries_stay_counted_and_unlabelled_ones_apart():
    queries = [*labelled(2), Query("open", "?")]
    verdict = judge(queries, {"None0": RIGHT, "None1": RIGHT}, {"None0": RIGHT})
    assert (verdict.labelled, verdict.unlabelled, verdict.gate) == (2, 1, "quality")
    assert verdict.quality["recall@3"] == verdict.quality["all_found@3"] == 0.5


def test_the_interval_and_p_value_are_those_of_a_paired_t_test():
    queries, draw = labelled(80), random.Random(0)
    before, after = ([draw.random() < rate for _ in queries] for rate in (0.7, 0.55))
    found = judge(
        queries,
        answering(queries, lambda n, _: before[n]),
        answering(queries, lambda n, _: after[n]),
    ).versus_baseline
    oracle = stats.ttest_rel(np.array(after, float), np.array(before, float))
    assert found.p_value == found.p_corrected == pytest.approx(oracle.pvalue, rel=1e-4)
    assert found.interval == pytest.approx(tuple(oracle.confidence_interval()), abs=1e-5)
    assert found.wins - found.losses == sum(after) - sum(before)


def simulate(seed, shake, halved):
    """300 queries in 20 scopes. Each has two answers; a share `shake` of ranks is drawn anew."""
    draw = random.Random(seed)
    queries = [
        Query(
            f"q{n}",
            "?",
            "target" if n < 40 else f"c{n % 8}",
            (f"t{draw.randrange(10)}",),
            {"a": 1, "b": 1},
        )
        for n in range(300)
    ]

    def place():
        return draw.choice([0, 0, 1, 1, 2, 3, 4, 99, 99, 99])

    def ranking(places):
        ranked = ["v", "w", "x", "y", "z"]
        for id_, at in places.items():
            ranked.insert(at, id_)
        return ranked[:5]

    baseline, profile = {}, {}
    for query in queries:
        before = {id_: place() for id_ in "ab"}
        after = {id_: place() if draw.random() < shake else at for id_, at in before.items()}
        if halved and query.cluster == "target":
            after = {id_: 99 if draw.random() < 0.5 else at for id_, at in after.items()}
        elif halved and draw.random() < 0.1:  # what keeps the overall mean level
            after = {id_: 0 if at == 99 else min(at, place()) for id_, at in after.items()}
        baseline[query.label], profile[query.label] = ranking(before), ranking(after)
    return judge(queries, baseline, profile, 5)


@pytest.mark.parametrize("shake", [0.1, 1.0])
def test_an_equally_good_profile_seldom_fails(shake):
    verdicts = [simulate(seed, shake, halved=False) for seed in range(300)]
    statuses = [verdict.status for verdict in verdicts]
    print(
        f"shake {shake}: HARD-FAIL {statuses.count('HARD-FAIL') / 3:.1f}%, "
        f"WARN {statuses.count('WARN') / 3:.1f}%"
    )
    assert len(list(verdicts[0].scopes())) == 20
    assert statuses.count("HARD-FAIL") <= 0.05 * 300
    assert statuses.count("WARN") <= 0.25 * 300
    assert sum(verdict.better for verdict in verdicts) <= 0.05 * 300


def test_a_cluster_that_loses_half_its_answers_is_named():
    verdicts = [simulate(seed, 0.1, halved=True) for seed in range(300)]
    caught = sum(
        v.status == "HARD-FAIL" and "cluster:target" in v.blocking_scopes for v in verdicts
    )
    print(f"caught {caught / 3:.1f}%")
    assert abs(np.mean([verdict.versus_baseline.delta for verdict in verdicts])) < 0.01
    assert caught >= 0.9 * 300


def test_a_tiny_scope_can_warn_but_never_hard_fail():
    queries = labelled(2, "tiny") + labelled(40, "large")
    verdict = judge(
        queries,
        answering(queries, lambda *_: True),
        answering(queries, lambda _, q: q.cluster == "large"),
    )
    assert (verdict.status, verdict.blocking_scopes) == ("WARN", ["cluster:tiny"])
    assert verdict.cluster_summaries["tiny"].versus_baseline.too_small_to_tell
    assert not verdict.cluster_summaries["large"].versus_baseline.too_small_to_tell


def test_a_gain_is_not_better_while_a_cluster_that_changed_has_no_labels():
    queries = labelled(30, "known") + [Query(f"u{n}", "?", "open") for n in range(40)]
    verdict = judge(
        queries, answering(queries, lambda *_: False), answering(queries, lambda *_: True)
    )
    assert (verdict.status, verdict.better, verdict.quality_known) == ("WARN", False, False)
    assert (verdict.gains, verdict.outcome, verdict.unproven_scopes) == (
        True,
        "open",
        ["cluster:open"],
    )
    assert verdict.cluster_summaries["known"].status == "PASS"


def test_a_gain_overall_does_not_hide_a_loss_in_one_scope():
    queries = labelled(60, "up") + labelled(15, "down")
    verdict = judge(
        queries,
        answering(queries, lambda _, q: q.cluster == "down"),
        answering(queries, lambda _, q: q.cluster == "up"),
    )
    assert (verdict.status, verdict.overall_status, verdict.better) == ("HARD-FAIL", "PASS", False)
    assert verdict.blocking_scopes == ["cluster:down"]


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        ([0, 1, -2], ["path-over-coverage", "coverage-loss"]),
        ([0, -2, 1], ["coverage-over-path"]),
        ([1, 0, -2], ["coverage-loss", "edge-shift"]),
        ([-1, 0, 0], ["edge-shift"]),
        ([0, -1, 0], []),
    ],
)
def test_reasons_come_from_the_first_rank_that_differs(change, reasons):
    hits = {"query": [0] * 4, "rank": [1, 2] * 2, "document": list("abac"), "score": [0] * 4}
    under_baseline = np.vstack([np.ones((3, 3)), np.add(change, 1)])
    run = as_run(pl.DataFrame(hits)).with_columns(
        pl.col("document").cast(pl.Enum("abc")),
        profile=pl.Series(["base", "base", "new", "new"], dtype=pl.Enum(["base", "new"])),
        breaks_filter=False,
        **dict.fromkeys(PARTS, 1.0),
        **dict(zip(BASELINE_PARTS, under_baseline.T, strict=True)),
    )
    profiles = [ProfileInfo(name, GRAPH) for name in ("base", "new")]
    sweep = Sweep([Query("q", "?")], 2, None, profiles, run, dict.fromkeys("abc", ""))
    table = PerQuery.of(sweep)
    assert table.frame["reasons"].to_list() == [["stable"], [*reasons, "rank-shift"]]


def test_rescaling_a_profile_changes_no_reason():
    documents, queries = random_corpus(0)
    profiles = [
        Profile(name=str(s), weights={"edge": s, "path": 3 * s, "coverage": s}) for s in (1, 8)
    ]
    table = PerQuery.of(
        run_profiles(Index.build(documents), queries, [Profile(), *profiles], 5), {}
    )
    assert table["first_difference"][1].any()
    assert table.rows("1")["reasons"].to_list() == table.rows("8")["reasons"].to_list()
