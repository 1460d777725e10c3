"""`graphloop label`: by keys, by a sheet and by a function, and when it stops."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from support import graphloop, judge, load, refused, repro, run_file, run_profiles, write, write_run

from graphrag import Query
from graphrag.evaluation.verdicts import Gate
from graphrag.labelling.judgment_log import read_judgments
from graphrag.labelling.labelling import Labelling, in_random_order
from graphrag.labelling.pool import Pool
from graphrag.model import Judgment

LOG = Path("data/judgments.jsonl")
JUDGE = """
def judge(question, document):
    open("calls", "a").write(".")
    return None if document.id == "=odd" else int(question.split()[-1] in document.text.split())
"""


def label(queries, rankings, judgments):
    """Add to the judgments until the last profile is settled. Only "answer" is relevant."""
    sweep = run_profiles(None, queries, [run_file(*named) for named in rankings.items()], 1)
    labelling = Labelling(
        [Pool(sweep, list(rankings)[-1:], set(sweep.titles), Gate())], queries, None
    )
    labelling.restart(judgments)
    while item := labelling.next(judgments):
        query, id_ = item
        judgments.setdefault(query.key(), {})[id_] = Judgment(int(id_ == "answer"), "me", False)
        labelling.answered(query, judgments)
    return labelling.comparisons(judgments)[0].outcome


def simulate(seed, rates, size=80):
    """Label two runs that each find the answer at a given rate. Return the result and its cost."""
    draw, queries = random.Random(seed), [Query(f"q{n}", f"{seed} {n}") for n in range(size)]
    rankings = {
        name: {q.label: ["answer" if draw.random() < rate else name] for q in queries}
        for name, rate in zip(("base", "new"), rates, strict=True)
    }
    judgments = {}
    return label(queries, rankings, judgments), sum(map(len, judgments.values()))


def test_equal_profiles_are_seldom_called_different_although_it_keeps_looking():
    outcomes = Counter(simulate(seed, (0.6, 0.6), 50)[0] for seed in range(40))
    assert outcomes["better"] + outcomes["worse"] <= 2


@pytest.mark.parametrize(("rates", "expected"), [((0.3, 0.9), "better"), ((0.9, 0.3), "worse")])
def test_a_clear_gap_is_settled_early(rates, expected):
    outcomes, costs = zip(*(simulate(seed, rates) for seed in range(5)), strict=True)
    assert set(outcomes) == {expected}
    assert sorted(costs)[2] < 50


@pytest.mark.parametrize("agreeing", ["answer", "miss"])
def test_a_later_profile_is_not_credited_for_the_questions_that_happen_to_be_judged(agreeing):
    """Where its hits were judged it wins or ties. On the other half, it loses every answer."""
    queries = [Query(f"q{n}", f"question {n}") for n in range(120)]
    base = {q.label: ["answer" if n % 4 else "miss"] for n, q in enumerate(queries)}
    found = [agreeing, "junk", "answer", "junk"]
    later = {q.label: [found[n % 4]] for n, q in enumerate(queries)}
    grades = {"answer": Judgment(1, "me", False), "miss": Judgment(0, "me", False)}
    judgments = {q.key(): dict(grades) for q in queries}
    assert not judge(queries, base, later, 1, judgments).gains
    assert label(queries, {"base": base, "later": later}, judgments) in ("worse", "unclear")


def test_the_order_is_spread_over_clusters_and_follows_the_text():
    queries = [Query(f"q{n}", f"question {n}", "rare" if n < 20 else "common") for n in range(100)]
    order = in_random_order(queries)
    assert [sum(q.cluster == "rare" for q in order[:n]) for n in (10, 20, 50)] == [2, 4, 10]
    assert in_random_order(queries[::-1]) == order


@pytest.fixture
def unlabelled(here, monkeypatch):
    """Forty questions. The baseline misses three answers in four, and `better` finds them all."""
    documents = [{"id": f"d{n}", "title": f"Page {n}", "text": f"about w{n}"} for n in range(40)]
    documents += [{"id": id_, "text": "=1+1 \x1b[2J filler"} for id_ in ("007", "=odd")]
    questions = [{"label": f"a{n}", "query": f"=what of w{n}"} for n in range(40)]
    graphloop(
        "init",
        "work",
        "--dataset",
        write("d.json", documents),
        "--queries-file",
        write("q.json", questions),
    )
    monkeypatch.chdir("work")
    for file in Path("configs").iterdir():
        file.unlink()
    write_run("configs/old.trec", {f"a{n}": ["007" if n % 4 else f"d{n}"] for n in range(40)})
    write_run("configs/better.trec", {f"a{n}": ["=odd" if n == 5 else f"d{n}"] for n in range(40)})
    write("params.yaml", Path("params.yaml").read_text().replace("default.json", "old.trec"))
    write("judge.py", JUDGE)


def lines():
    return [json.loads(line) for line in LOG.read_text().splitlines()]


def test_a_function_judges_within_its_budget_until_the_verdict_is_settled(unlabelled):
    assert "judgments to go" in graphloop("label", "--judge", "judge.py:judge", "--budget", 7)
    assert len(Path("calls").read_text()) == len(lines()) == 7
    assert "better: settled: better than old" in graphloop("label", "--judge", "judge.py:judge")
    graphloop("label", "--judge", "judge.py:judge")
    assert len(Path("calls").read_text()) == len(lines()) < 40
    assert {(line["by"], line["kind"]) for line in lines()} == {("judge.py:judge", "model")}

    write("data/q.json", load("data/q.json")[::-1])
    repro()
    assert load("reports/summary.json")["profiles"]["better"]["better"]
    assert "100% model-labelled" in " ".join(Path("reports/summary.txt").read_text().split())


def test_keys_grade_skip_and_undo_and_a_rerun_goes_on(unlabelled):
    said = graphloop("label", input="2x1us")
    assert [(line["grade"], line["by"], line["kind"]) for line in lines()] == [
        (2, "Test", "person"),
        (None, "Test", "person"),
    ]
    shown = said.rpartition("q quit")[0]
    assert not [word for word in ("better", "old", "\x1b") if word in shown]
    graphloop("label", input="0q1")
    assert len({(line["question"], line["document"]) for line in lines()}) == len(lines()) == 3


def test_a_sheet_comes_back_as_a_spreadsheet_saves_it_and_overrides_a_function(unlabelled):
    graphloop("label", "--export", "sheet.csv", "--budget", 0)
    graphloop("label", "--export", "sheet.csv", "--budget", 11)
    assert "exists" in refused("label", "--export", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert 9 < len(rows) <= 11
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    graphloop("label", "--judge", "judge.py:judge", "--budget", 11)

    def save(grades):
        with Path("back.csv").open("w", encoding="utf-8-sig", newline="") as file:
            graded = [[row[0], grade, *row[2:]] for row, grade in zip(rows, grades, strict=False)]
            csv.writer(file, delimiter=";").writerows(
                [["Graded"], map(str.upper, header), *graded[::-1]]
            )

    save(["3", "good"])
    assert "back.csv, line 3" in refused("label", "--import", "back.csv")
    assert len(lines()) == 11
    save(["3,0", "3", "", "3"])
    for _ in range(2):
        assert "1 row had no grade" in graphloop("label", "--import", "back.csv")
    assert len(lines()) == 14
    final = [judgment for own in read_judgments(LOG).values() for judgment in own.values()]
    assert Counter(j.grade for j in final if not j.by_model) == {3: 3}


def test_a_judge_that_fails_loses_nothing(unlabelled):
    write("bad.py", "n = [1, 1, 0]\ndef judge(question, document):\n    return 1 // n.pop(0)")
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        graphloop("label", "--judge", "bad.py:judge")
    assert len(lines()) == 2
    write("bad.py", "def judge(question, document):\n    return 'yes'")
    assert "gave 'yes'" in refused("label", "--judge", "bad.py:judge")


def test_a_judge_that_could_tell_nothing_is_asked_again_once_it_is_mended(unlabelled):
    code = "import os, judge\nask = lambda *pair: judge.judge(*pair) if os.listdir('up') else None"
    write("down.py", code)
    Path("up").mkdir()
    assert "settled: better" not in graphloop("label", "--judge", "down.py:ask")
    write("up/now", "")
    assert "better: settled: better than old" in graphloop("label", "--judge", "down.py:ask")
