"""Questions and their labels, from files and from Python."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import write

from graphrag import InputError, Query
from graphrag.formats.qrels import qrels_files
from graphrag.formats.queries import queries_from, read_query_set

pytestmark = pytest.mark.usefixtures("here")


def labels(queries):
    return {query.label: query.relevant for query in queries}


def questions(*names):
    return write("q.json", [{"label": name, "query": f"about {name}"} for name in names])


def test_near_misses_are_matched_and_unknown_queries_counted():
    qrels = write("j.tsv", "2\ta\t1\nFAQ-7\tb\t1\n3.0\tc\t1\n9\td\t1\nAbout  x\te\t1\n")
    queries, notes = read_query_set(questions("02", "faq-007", "3", "x", "20"), qrels)
    assert [list(query.relevant) for query in queries] == [["a"], ["b"], ["c"], ["e"], []]
    assert '"2" for "02"' in notes[0]
    assert '1 of its 5 queries, which the query set lacks, such as "9"' in notes[1]


def test_a_near_miss_of_two_queries_is_refused():
    with pytest.raises(InputError, match='"2" could mean the query "02" or "002"'):
        read_query_set(questions("02", "002"), write("j", "2 0 a 1\n"))
    queries, notes = read_query_set(questions("02", "2"), write("j", "2 0 a 1\n"))
    assert (labels(queries), notes) == ({"02": {}, "2": {"a": 1}}, [])


def test_a_beir_set_is_one_split():
    rows = (json.dumps({"_id": n, "text": "?", "metadata": {}}) for n in "123")
    path = write("queries.jsonl", "\n".join(rows))
    for split, label in ("train", 1), ("dev", 2), ("test", 3):
        write(f"qrels/{split}.tsv", f"query-id\tcorpus-id\tscore\n{label}\ta\t1\n")
    assert qrels_files(Path("qrels")) == [Path("qrels/test.tsv")]
    queries, notes = read_query_set(path, "qrels")
    assert labels(queries) == {"3": {"a": 1}}
    assert "not dev.tsv, train.tsv" in notes[0]
    assert "left out 2 of 3 queries" in notes[1]
    assert list(labels(read_query_set(path, "qrels/dev.tsv").queries)) == ["2"]


def test_ordinary_qrels_merge_and_leave_other_queries_in():
    path = questions("1", "2", "3")
    write("qrels/.gitkeep", "")
    assert read_query_set(path, "qrels") == read_query_set(path)
    write("qrels/README.md", "Our labels")
    write("qrels/ann.txt", "1 0 a 1\n")
    write("qrels/bo.txt", "1 0 b 2\n2 0 b 0\n")
    queries, notes = read_query_set(path, "qrels")
    assert (labels(queries), notes) == ({"1": {"a": 1, "b": 2}, "2": {"b": 0}, "3": {}}, [])


def test_an_alternative_that_is_judged_wrong_is_none():
    path = write("q.json", [{"qid": 1, "query": "?", "retrieval_gt": [["a", "b"], list("cde")]}])
    [query] = read_query_set(path, write("j", "1 0 a 0\n1 0 c 0\n")).queries
    assert query.alternatives == (("d", "e"),)


def test_queries_from_python_values():
    given = ["Why?", {"ID": np.int64(7), "question": "How?", "relevant": ("a",)}, Query("x", "?")]
    assert queries_from(iter(given)).queries == [
        Query("q1", "Why?", numbered=True),
        Query("7", "How?", relevant={"a": 1}),
        Query("x", "?"),
    ]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("Why?", "should be a list"),
        ([], "holds no queries"),
        ([3], r"queries\[0\]: expected named fields"),
        (["?", Query("x", "?", relevant=["a"])], r"queries\[1\].*relevant"),
        ([Query("x", None)], "query"),
        ([Query("x", "?", tags="faq")], "tags"),
        ([{"query": object()}], "type object"),
        (["?", Query("q1", "?")], "used before"),
    ],
)
def test_wrong_python_values_get_our_message(given, problem):
    with pytest.raises(InputError, match=problem):
        queries_from(given)
