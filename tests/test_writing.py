"""Tables and question files that we write for people to edit."""

import csv
import json
import random

import polars as pl
import pytest

from graphrag import InputError, Query, read_queries
from graphrag.io.qrels import copy_qrels
from graphrag.io.queries import copy_questions, write_queries
from graphrag.io.sheets import guard_cell, unguard_cell
from graphrag.io.tables import copy_name, write_table
from graphrag.model import Quote

FORMULAS = ["=1+1", "+A1", "-v flag", "@SUM(A1)", " =1", "\t=1", "\r\n=1\n2", "\uff1d1"]
CONVERTED = ["007", "1.10", "1e5", "3/4", "12:30 pm", "SEPT2", "1234567890123456", "true", "5%"]
PLAIN = ["", "0", "42", "q1", "may", "'tis", "'90s music", "a=b", "2 ways to deploy", "서울"]


@pytest.mark.parametrize("text", FORMULAS + CONVERTED)
def test_text_that_a_spreadsheet_would_change_is_guarded(text):
    assert guard_cell(text) == "'" + text


@pytest.mark.parametrize("text", PLAIN)
def test_other_text_is_left_alone_both_ways(text):
    assert guard_cell(text) == unguard_cell(text) == text


def test_unguarding_undoes_guarding():
    rng = random.Random(0)
    pieces = [*"''=-+@ \t\n01.e/a", "mar", "true"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(5)))
        assert unguard_cell(guard_cell(text)) == text


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.TSV", "\t")])
def test_a_table_reads_back_with_the_standard_reader(name, separator, tmp_path):
    write_table(tmp_path / name, ["a", "b"], [["=1", -1], ['x;=2,\t"é"\n', None]])
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    assert rows == [["a", "b"], ["'=1", "-1"], ['x;=2,\t"é"\n', ""]]


def random_queries(seed):
    rng = random.Random(seed)
    pieces = [*"ab'\",;|\t\n\\#:[]{}é🙂\u2028\x85\x1b", " ", "null", "~", "no", "<<", "query"]

    def text():
        if rng.random() < 0.4:
            return rng.choice(FORMULAS[:4] + CONVERTED + PLAIN[1:]).lower()
        return "".join(rng.choices(pieces, k=rng.randint(1, 4))).strip() or "x"

    def texts():
        return tuple(dict.fromkeys(text() for _ in range(rng.randrange(4))))

    queries = {}
    for _ in range(rng.randint(1, 8)):
        numbered, ids, grades = rng.random() < 0.3, texts(), rng.choice([[1], [-1, 0, 0.125, 3]])
        label = f"q{len(queries) + 1}" if numbered else text()
        relevant = {id_: rng.choice(grades) for id_ in ids}
        answers = tuple(id_ for id_ in ids if relevant[id_] > 0)
        alternatives = (answers[::-1],) if len(answers) > 1 and rng.random() < 0.5 else ()
        cluster = rng.choice([None, text()])
        places = [(None, None), (text(), None), (text(), 0), (None, 12)]
        query = Query(
            *(label, text(), cluster, texts(), relevant, alternatives, numbered),
            evidence=tuple(Quote(f" {quote}", *rng.choice(places)) for quote in texts()),
            where={key: rng.choice([f"a{text()}", 7, 1.5, False, ["a", 2]]) for key in texts()},
            history=texts(),
            count=rng.choice([1, 14]),
        )
        queries.setdefault(label, query)
    return list(queries.values())


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".YAML"])
def test_a_question_file_reads_back_as_it_was(suffix, tmp_path):
    for seed in range(150):
        write_queries(tmp_path / f"q{suffix}", random_queries(seed))
        assert read_queries(tmp_path / f"q{suffix}") == random_queries(seed)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".yaml"])
def test_quoted_answers_survive(suffix, tmp_path):
    rows = [
        {"user_input": "a", "reference_contexts": ["First passage.", 'Second\n"one"']},
        {"user_input": "b", "relevant": ["d1"]},
    ]
    (tmp_path / "ragas.json").write_text(json.dumps(rows))
    queries = read_queries(tmp_path / "ragas.json")
    assert len(queries[0].evidence) == 2
    write_queries(tmp_path / f"q{suffix}", queries)
    assert read_queries(tmp_path / f"q{suffix}") == queries


def test_a_question_table_is_plain_to_edit(tmp_path):
    write_queries(tmp_path / "q.csv", [Query("007", "=why", "billing", ("a", "b"), {"d1": 1})])
    assert (tmp_path / "q.csv").read_text(encoding="utf-8-sig").splitlines() == [
        '"label","query","cluster","tags","relevant"',
        '"\'007","\'=why","billing","a, b","d1"',
    ]


@pytest.mark.parametrize(("name", "message"), [("q.txt", "end its name in"), ("d.csv", "written")])
def test_a_question_file_that_cannot_be_written_says_why(name, message, tmp_path):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(InputError, match=message):
        write_queries(tmp_path / name, [Query("a", "b")])


def saved(rows, path):
    """As the suffix says; any other file is a CSV."""
    writer = {".jsonl": "ndjson", ".json": "json", ".parquet": "parquet", ".xlsx": "excel"}
    path.parent.mkdir(exist_ok=True)
    getattr(pl.DataFrame(rows), f"write_{writer.get(path.suffix, 'csv')}")(path)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx"])
def test_copies_hold_only_what_is_read(suffix, tmp_path):
    asked = {"input": ["=why", "How?"], "product": ["a", "b"], "email": ["ann@x.test"] * 2}
    graded = {"qid": ["q1"], "docid": ["a b"], "grade": [0.5], "judge": ["ann@x.test"]}
    log, qrels = saved(asked, tmp_path / f"log{suffix}"), tmp_path / "qrels"
    saved(graded, qrels / f"ours{suffix}")
    columns = {"query": "input", "where.product": "product"}
    copy = tmp_path / "copy" / copy_name(log)
    copy_questions(log, copy, columns)
    copy_qrels(qrels, tmp_path / "copy/qrels")
    assert read_queries(copy, tmp_path / "copy/qrels") == read_queries(log, qrels, columns)
    assert read_queries(log, qrels, columns)[0] == Query(
        "q1", "=why", relevant={"a b": 0.5}, numbered=True, where={"product": "a"}
    )
    copies = [path.read_bytes() for path in copy.parent.rglob("*") if path.is_file()]
    assert [b"x.test" in content for content in copies] == [False, False]


def test_a_copy_of_plain_lines_is_plain_lines(tmp_path):
    (tmp_path / "q.txt").write_text("Why, though?\n\nHow?")
    copy_questions(tmp_path / "q.txt", tmp_path / "copy.txt")
    assert (tmp_path / "copy.txt").read_text() == "Why, though?\nHow?\n"
