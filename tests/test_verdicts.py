"""No verdict without evidence: drift, partial and pooled labels, promotion, and run files."""

import random

import polars as pl
import pytest
import pytrec_eval
from support import judge, run_file, verdicts, write, write_run

from graphrag import Document, InputError, Profile, Query, evaluate
from graphrag.model import Judgment

pytestmark = pytest.mark.usefixtures("here")
GOOD, SHIFTED, JUNK = ["a", "b", "c"], ["a", "c", "b"], ["x", "y", "z"]


def asked(count, labelled=0, cluster=lambda n: None, relevant=None):
    grades = relevant or {"a": 1}
    return [
        Query(f"q{n}", f"question {n}", cluster(n), (), grades if n < labelled else {})
        for n in range(count)
    ]


def ranked(queries, ranking=lambda n: GOOD):
    return {query.label: ranking(n) for n, query in enumerate(queries)}


def judged(queries, grades, by_model=False):
    """As release 0.2.0 saved them: whole questions, with no hash of the text."""
    return [Judgment(q.key(), *pair, "Ada", by_model) for q in queries for pair in grades.items()]


def against_good(queries, ranking, **options):
    return judge(queries, ranked(queries), ranked(queries, ranking), **options)


def test_drift_below_the_third_rank_fails_nothing():
    queries, tail = asked(40), list("defghij")
    verdict = judge(
        queries,
        ranked(queries, lambda _: GOOD + tail),
        ranked(queries, lambda _: GOOD + tail[::-1]),
        10,
    )
    assert (verdict.status, verdict.stable_topk, verdict.drift.stable_top3) == ("PASS", 0, 1)


@pytest.mark.parametrize(("flipped", "status"), [(4, "WARN"), (7, "HARD-FAIL")])
def test_a_small_scope_fails_by_drift_only_beyond_chance(flipped, status):
    queries = asked(100, cluster=lambda n: "small" if n < 10 else "rest")
    verdict = against_good(queries, lambda n: JUNK if n < flipped else GOOD)
    assert verdict.cluster_summaries["small"].status == status


def test_drift_between_kinds_of_retriever_only_asks_for_labels():
    documents = [Document(id_, "", f"question {id_}") for id_ in "abcxyz"]
    queries = asked(20)
    profiles = {
        "graph": Profile(),
        "mine": lambda text, k: JUNK,
        "file": run_file("file", ranked(queries, lambda _: JUNK)),
    }
    report = evaluate(queries, profiles, documents=documents, top_k=3)
    for name in "mine", "file":
        verdict = report.summary["profiles"][name]
        assert (verdict["status"], verdict["top1_agreement"]) == ("WARN", 0)
        assert not verdict["quality_known"]
    assert "graphloop label" in repr(report)


def test_labels_that_are_all_zero_are_no_evidence():
    verdict = against_good(asked(30, 30, relevant={"a": 0}), lambda _: JUNK)
    assert (verdict.status, verdict.gate, verdict.labelled) == ("HARD-FAIL", "drift", 0)


def test_a_query_whose_labels_match_no_document_is_no_evidence():
    queries = asked(2, 2) + asked(30, 30, relevant={"gone": 1})[2:]
    runs = {"base": run_file("base", ranked(queries))}
    runs["new"] = run_file("new", ranked(queries, lambda n: GOOD if n < 2 else JUNK))
    summary = evaluate(queries, runs, documents=map(Document, "abcxyz"), top_k=3).summary
    assert [summary["profiles"]["new"][key] for key in ("status", "labelled")] == ["HARD-FAIL", 2]
    assert len(summary["unknown_relevant"]) == 28


@pytest.mark.parametrize("documents", [None, [Document("a.md"), Document("07")]])
@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("A.MD", "letter case"),
        ("a.md#2", "chunk"),
        ("docs/a", "folder"),
        ("7", "zeros"),
        ("z", "ids like"),
    ],
)
def test_labels_that_match_nothing_are_an_error_that_names_the_cause(label, cause, documents):
    queries = asked(3, 3, relevant={label: 1})
    run = run_file("run", ranked(queries, lambda _: ["a.md", "07"]))
    with pytest.raises(InputError, match=f"no label names a document.*{cause}"):
        evaluate(queries, {"run": run}, documents=documents)


def test_labels_count_at_any_share():
    verdict = against_good(asked(100, 49), lambda n: JUNK if n < 10 else GOOD)
    assert (verdict.status, verdict.gate, verdict.quality_known) == ("HARD-FAIL", "quality", True)


@pytest.mark.parametrize(("labelled", "status"), [(3, "HARD-FAIL"), (50, "WARN")])
def test_the_unlabelled_rest_goes_by_drift_which_enough_labels_soften(labelled, status):
    verdict = against_good(asked(100, labelled), lambda n: GOOD if n < labelled else JUNK)
    assert (verdict.status, verdict.gate, verdict.quality_known) == (status, "drift", False)


def test_a_thinly_labelled_cluster_does_not_fail_a_harmless_profile():
    queries = asked(100, 55, cluster=lambda n: "thin" if n >= 53 else "rest")
    assert against_good(queries, lambda _: SHIFTED).status == "WARN"


@pytest.mark.parametrize(
    ("ranking", "status", "judged"),
    [(JUNK, "WARN", 0), (["x", "a", "b"], "WARN", 2 / 3), (["c", "b", "a"], "HARD-FAIL", 1)],
)
def test_a_loss_that_rests_on_unjudged_hits_asks_for_labels(ranking, status, judged):
    verdict = against_good(asked(30, 30, relevant={"a": 1, "b": 0, "c": 0}), lambda _: ranking)
    assert (verdict.status, verdict.quality_known) == (status, status == "HARD-FAIL")
    assert verdict.quality["judged@3"] == pytest.approx(judged, abs=1e-5)


def test_a_loss_stands_if_no_grade_of_the_unjudged_hit_could_undo_it():
    queries = asked(30, 30, relevant={"a": 1, "b": 0, "c": 0})
    assert against_good(queries, lambda _: ["b", "c", "x"]).status == "HARD-FAIL"


def test_a_scope_too_small_to_tell_is_no_pass():
    queries = asked(4, 4, cluster=lambda n: f"c{n // 2}")
    verdict = against_good(queries, lambda n: GOOD if n else JUNK)
    statuses = {name: group.status for name, group in verdict.cluster_summaries.items()}
    assert (verdict.status, statuses) == ("too-small", {"c0": "too-small", "c1": "PASS"})


def coin_flips(queries, draw, repeats=1):
    found = [draw.random() < 0.5 for _ in range(len(queries) // repeats)]
    return ranked(queries, lambda n: GOOD if found[n // repeats] else JUNK)


def test_asking_each_question_five_times_promotes_no_more():
    queries = [
        Query(f"q{n}", f"Question {n // 5}{'?' * (n % 2)}", None, (), {"a": 1}) for n in range(200)
    ]
    draws = map(random.Random, range(200))
    found = [judge(queries, coin_flips(queries, d, 5), coin_flips(queries, d, 5)) for d in draws]
    assert found[0].versus_baseline.questions == 40
    assert sum(verdict.better for verdict in found) <= 0.05 * len(found)
    assert sum(verdict.status == "HARD-FAIL" for verdict in found) <= 0.05 * len(found)


def test_a_question_is_the_same_as_a_word_processor_saves_it():
    assert Query("a", 'What\'s "C#"?').key() == Query("b", "what\u2019s  \u201cc#\u201d").key()
    assert Query("a", "What's C#?").key() != Query("a", "What's C++?").key()


def test_a_sweep_of_many_equals_seldom_promotes_and_a_real_gain_still_does():
    queries, promoted = asked(60, 60), 0
    for draw in map(random.Random, range(60)):
        runs = {f"p{n}": coin_flips(queries, draw) for n in range(100)}
        promoted += any(verdict.better for verdict in verdicts(queries, runs).values())
    assert promoted <= 0.05 * 60
    assert verdicts(queries, runs | {"real": ranked(queries)})["real"].better


@pytest.mark.parametrize("cut", [lambda n, hits: hits * (n < 70), lambda n, hits: hits[:1]])
def test_a_baseline_that_was_cut_short_promotes_nothing(cut):
    queries = asked(100, 100)
    baseline = ranked(queries, lambda n: cut(n, GOOD if n % 4 == 0 else ["b", "a", "c"]))
    worse = ranked(queries, lambda n: ["c", "b", "a"] if n % 10 == 0 else ["b", "a", "c"])
    verdict = judge(queries, baseline, worse)
    assert verdict.versus_baseline.delta > 0.05
    assert not verdict.better


def test_judged_questions_that_did_not_move_do_not_excuse_those_that_broke():
    queries = asked(100, cluster=lambda n: "broken" if n < 15 else "rest")
    judgments = judged(queries, {"a": 0, "b": 1, "c": 1})
    for rest in GOOD, GOOD[::-1]:
        verdict = against_good(
            queries, lambda n, r=rest: JUNK if n < 15 else r, judgments=judgments
        )
        assert (verdict.status, verdict.outcome, verdict.quality_known) == ("WARN", "open", False)
        assert "cluster:broken" in verdict.unproven_scopes


def test_a_question_counts_by_how_often_it_is_asked_in_the_columns_and_the_change_alike():
    rare = asked(40, 40)[1:]
    repeated = [Query(f"r{n}", "question 0", relevant={"a": 1}) for n in range(261)]
    counted = [Query("r0", "question 0", relevant={"a": 1}, count=261)]
    for queries in rare + repeated, rare + counted:
        before = {q.label: GOOD if q.label[0] == "r" else JUNK for q in queries}
        after = {q.label: JUNK if q.label[0] == "r" else GOOD for q in queries}
        lost, won = judge(queries, before, after), judge(queries, after, before)
        assert (lost.score, lost.baseline_score, lost.versus_baseline.delta) == (0.13, 0.87, -0.74)
        assert (lost.quality["ndcg@3"], lost.versus_baseline.questions) == (0.13, 40)
        assert (lost.status, lost.better, won.better) == ("WARN", False, False)


def test_losing_only_the_commonest_question_is_no_pass():
    queries = [Query("top", "top", relevant={"a": 1}, count=30), *asked(60, 60)]
    assert against_good(queries, lambda n: GOOD if n else JUNK).status == "WARN"


def test_equal_profiles_are_seldom_told_apart_when_a_few_questions_are_most_of_the_traffic():
    queries = [Query(f"q{n}", f"{n}", relevant={"a": 1}, count=600 // (n + 1)) for n in range(100)]
    draws = map(random.Random, range(100))
    outcomes = [
        judge(queries, coin_flips(queries, d), coin_flips(queries, d)).outcome for d in draws
    ]
    assert max(outcomes.count("better"), outcomes.count("worse")) <= 5


def test_drift_alone_never_fails_a_variant_of_a_function_or_a_fusion_of_it():
    def build(documents, flip=False):
        return lambda text, k: JUNK if flip else GOOD

    grid = {"retriever": build, "grid": {"options.flip": [False, True]}}
    profiles = {"mine": {"retriever": build}, "g": grid, "f": {"fuse": ["g", "g@flip=true"]}}
    for baseline in "mine", "f@flip=false":
        report = evaluate(asked(30), profiles, top_k=3, baseline=baseline)
        assert report.status == "WARN"


def test_a_few_ties_are_not_level_and_many_are():
    outcomes = [against_good(asked(n, n), lambda _: SHIFTED).outcome for n in (30, 100)]
    assert outcomes == ["open", "level"]


def test_questions_judged_whole_with_nothing_relevant_are_ties_and_not_drift():
    queries = asked(40, labelled=20)

    def verdict(ids):
        judgments = judged(queries[20:], dict.fromkeys(ids, 0))
        return against_good(queries, lambda n: GOOD if n < 20 else JUNK, judgments=judgments)

    assert (verdict(GOOD).status, verdict(GOOD).quality_known) == ("WARN", False)
    assert (verdict(GOOD + JUNK).status, verdict(GOOD + JUNK).drift) == ("PASS", None)
    nothing = ranked(queries, lambda _: [])
    assert judge(asked(40), nothing, nothing).drift.questions == 40


def test_half_judged_questions_bias_no_verdict():
    queries = asked(40)
    one_side = judged(queries, dict.fromkeys(GOOD, 1))
    verdict = against_good(queries, lambda _: ["a", "x", "y"], judgments=one_side)
    assert (verdict.outcome, verdict.half_judged, verdict.quality_known) == ("open", 40, False)
    whole = one_side + judged(queries, {"x": 0, "y": 0}, by_model=True)
    verdict = against_good(queries, lambda _: ["a", "x", "y"], judgments=whole)
    assert (verdict.status, verdict.gate, verdict.model_labelled) == ("HARD-FAIL", "quality", 40)


@pytest.mark.parametrize(
    ("scores", "order"),
    [
        ((0.1, 0.2, 0.3), "bca"),  # distances
        ((1, 1, 1), "bca"),
        ((1 + 2e-12, 1 + 1e-12, 1), "bca"),  # one number in 32 bits
        ((2, 1, 1), "bca"),
    ],
)
def test_a_run_files_order_is_read_and_written_again(scores, order):
    lines = [f"q0 Q0 {id_} {at + 1} {scores[at]!r} r\n" for at, id_ in enumerate("bca")]
    report = evaluate(asked(1), {"r": write("r.trec", "".join(reversed(lines)))}, top_k=3)
    assert report.per_query["hits"].to_list() == [list(order)]
    report.save("out")
    with open("out/runs/r.trec") as saved:  # noqa: PTH123
        run = pytrec_eval.parse_run(saved)
    qrels = {"q0": {id_: 3 - at for at, id_ in enumerate(order)}}
    assert pytrec_eval.RelevanceEvaluator(qrels, {"ndcg"}).evaluate(run)["q0"]["ndcg"] == 1


def test_shallow_runs_are_named_in_one_note():
    queries = asked(2)
    runs = {
        n: write_run(f"{n}.trec", ranked(queries, lambda _, n=n: GOOD[: len(n)]))
        for n in ("p", "qq")
    }
    [note] = evaluate(queries, runs, top_k=5).summary["notes"]
    assert note == "p, qq: shallower than top-k 5, with at most 1 to 2 hits a query"
    uneven = {"r": write_run("r.trec", {"q0": GOOD, "q1": ["a"]})}
    [note] = evaluate(queries, uneven, top_k=3).summary["notes"]
    assert note == "r: shallower than top-k 3 for 1 of 2 queries"


def test_a_query_does_not_retrieve_itself():
    documents = [
        Document("claim", "", "Night trains replace flights."),
        Document("reply", "", "Night trains lose money, and few give up flights."),
        Document("1", "", "Trams are slow at night."),
    ]
    queries = [
        Query("claim", "Night trains  replace flights.", relevant={"reply": 1}),
        Query("1", "trams"),
    ]
    profiles = {
        "graph": Profile(),
        "run": run_file("run", {"claim": ["claim", "reply"], "1": ["1"]}),
    }
    rows = evaluate(queries, profiles, documents=documents, top_k=1).per_query
    assert rows["hits"].to_list() == [["reply"], ["1"]] * 2


def test_any_one_of_a_group_of_alternatives_is_enough():
    groups = [[["d1", "d2", "d3"]], [["d4", "d5"], ["d6"]], [["d4", "d5"], ["d6"]]]
    pl.DataFrame({"qid": list("abc"), "query": list("ABC"), "retrieval_gt": groups}).write_parquet(
        "qa.parquet"
    )
    run = {"a": ["d1", "d7", "d8"], "b": ["d4", "d6", "d9"], "c": ["d5", "d4", "d9"]}
    rows = evaluate("qa.parquet", {"mine": write_run("mine.trec", run)}, top_k=3).per_query
    assert rows["recall@3"].to_list() == [1, 1, 0.5]
    assert rows["all_found@3"].to_list() == [1, 1, 0]
    assert rows["ndcg@3"].to_list() == pytest.approx([1, 1, 1 / (1 + 1 / 1.5849625)])
