"""`graphloop label`: by keys, by a sheet and by a function."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from support import edit, graphloop, load, refused, repro, write, write_run

from graphrag.evaluation.judged import in_force
from graphrag.labelling.judgment_log import read_judgments

LOG = Path("data/judgments.jsonl")
JUDGE = """
def judge(question, document):
    open("calls", "a").write(".")
    return None if document.id == "=odd" else int(question.split()[-1] in document.text.split())
"""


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
    assert "by a model alone" in " ".join(Path("reports/summary.txt").read_text().split())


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


def test_a_sheet_comes_back_as_a_spreadsheet_saves_it(unlabelled):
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
    final = in_force(read_judgments(LOG))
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


def fill(sheet, grade, columns=None):
    """Grade each row, and keep only these columns. Return the rows."""
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"grade": grade(row)} for row in csv.DictReader(file)]
    with Path(sheet).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return rows


def truly(row):
    return int(row["question"].split()[-1] in row["passage"].split())


def test_people_audit_a_model_and_overturn_it(unlabelled):
    write("wrong.py", "def judge(question, document):\n    return int(document.id == '007')")
    said = " ".join(graphloop("label", "--judge", "wrong.py:judge").split())
    assert "worse than old" in said
    assert "by a model alone" in said
    graphloop("label", "--export", "sheet.csv")
    fill("sheet.csv", truly)
    said = " ".join(graphloop("label", "--import", "sheet.csv").split())
    assert "better: settled: better than old" in said
    assert "by a model alone" not in said
    assert "People and the model agree on" in said
    graphloop("label", "--export", "more.csv")
    assert not Path("more.csv").exists()


def test_judgments_lapse_when_the_text_changes(unlabelled):
    graphloop("label", "--judge", "judge.py:judge")
    judged = len(lines())
    write(
        "data/d.json", [d | {"text": "gutted"} if "title" in d else d for d in load("data/d.json")]
    )
    repro()
    assert load("reports/summary.json")["profiles"]["better"]["outcome"] == "open"
    assert "settled: better" not in graphloop("label", "--judge", "judge.py:judge")
    again = {line["document"] for line in lines()[judged:]}
    assert again >= {line["document"] for line in lines()[:judged]} - {"007", "=odd"}


CHUNKS = """
def build(documents, right):
    def search(text, k):
        word = text.split()[-1]
        return [{"id": f"d{word[1:]}#0", "text": word if right else "about"}]
    return search
"""


@pytest.mark.parametrize("by_sheet", [False, True])
def test_chunks_of_one_page_are_judged_by_their_own_text_and_the_history(unlabelled, by_sheet):
    Path("configs/better.trec").unlink()
    write("configs/chunks.py", CHUNKS)
    for name, right in ("wrong", False), ("right", True):
        write(f"configs/{name}.json", {"retriever": "chunks.py:build", "options": {"right": right}})
    edit("params.yaml", "old.trec", "wrong.json")
    Path("configs/old.trec").unlink()
    write("data/q.json", [q | {"history": ["Hello"]} for q in load("data/q.json")])
    if by_sheet:
        graphloop("label", "--export", "sheet.csv")
        assert {row["earlier"] for row in fill("sheet.csv", truly)} == {"Hello"}
        said = graphloop("label", "--import", "sheet.csv")
    else:
        code = "    return int(history == ('Hello',) and passage in question.split())"
        write("reads.py", f"def judge(question, document, passage, history):\n{code}")
        said = graphloop("label", "--judge", "reads.py:judge")
    assert "right: settled: better than wrong" in said
    assert all(line["chunk"] and "question" not in line for line in lines())


def test_a_sheet_that_lost_its_keys_is_known_by_its_texts(unlabelled):
    graphloop("label", "--export", "sheet.csv")
    fill("sheet.csv", truly, ["question", "grade", "passage", "document"])
    assert "better: settled: better than old" in graphloop("label", "--import", "sheet.csv")


def test_a_promotion_says_when_nothing_shows_a_gain_and_the_sample_then_clears_the_check(
    unlabelled,
):
    graphloop("next")
    assert "Nothing shows a gain: better: open" in graphloop("promote", "better")
    assert "`graphloop label` settles" in graphloop("check", expect=1)
    assert "better than old in iteration 1" in graphloop("label", "--judge", "judge.py:judge")
    graphloop("check", "--fail-on", "warn")
