"""Questions and their labels, from files and from Python."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from support import write

from graphrag import Document, InputError, Query, read_queries
from graphrag.io.qrels import qrels_files
from graphrag.io.queries import queries_from, read_query_set, write_queries
from graphrag.io.records import content_id
from graphrag.model import Quote
from graphrag.text.spans import find_holders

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


TOPICS = """\
<top>
<head> Tipster Topic Description
<num> Number: 051
<title> Topic: Airbus
 subsidies

<desc> Description:
Who pays?
</top>
<top><num>52</num><title></title><desc>R&amp;D < 5%</desc></top>
"""
WEB_TOPICS = """<?xml version="1.0"?>
<webtrack><topic number="51"><query>Airbus subsidies</query><description>?</description></topic>
<topic number="52"><query>R&amp;D &lt; 5%</query></topic></webtrack>"""
DOCTYPE = """<!DOCTYPE webtrack [
  <!ELEMENT webtrack (topic)*>
  <!ATTLIST topic number CDATA #REQUIRED type (ambiguous|faceted) #IMPLIED>
  <!ENTITY word "expanded">
]>"""
TABBED = "51\tAirbus subsidies\n52\tR&D < 5%\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("topics.51-100", TOPICS),
        ("topics.txt.gz", gzip.compress(TOPICS.encode(), mtime=0)),
        ("topics.xml", WEB_TOPICS),
        ("q.tsv", TABBED),
        ("q.txt", TABBED),
        ("q.txt", f"id\ttext\n{TABBED}"),
        ("q.txt", TABBED.replace("\t", ",")),
        ("q.txt", '51; "Airbus subsidies"\r\n;\r\n52 ; R&D < 5%'),
        ("q.txt", f"ID,Question\n{TABBED}".replace("\t", ",")),
        ("topics.xml", WEB_TOPICS.replace("<webtrack>", f"{DOCTYPE}<webtrack>")),
        ("q.csv", TABBED.replace("\t", ",")),
        ("q.tsv", f"qid\tquery\n{TABBED}"),
        ("q.json", {"qid": [51, 52], "question": ["Airbus subsidies", "R&D < 5%"]}),
    ],
)
def test_questions_with_ids(name, content):
    expected = [Query("51", "Airbus subsidies"), Query("52", "R&D < 5%")]
    assert read_query_set(write(name, content)) == (expected, [])


@pytest.mark.parametrize("text", [f"Nr\tFrage\n{TABBED}", "toaster\t15\nkettle\t3\n"])
def test_two_columns_that_are_not_id_and_text_are_refused(text):
    with pytest.raises(InputError, match="no column is named query"):
        read_queries(write("q.tsv", text))


@pytest.mark.parametrize(
    "lines",
    [
        ["2019, who won?"],
        ["2019, who won?", "Well, who lost?"],
        ["v2, what is new?", "v2, what is gone?"],
        ["1,000 ways to save", "2,500 ways to spend"],
        ["E1101, what does it mean", "W0611, how do I silence it"],
        ["E1101, what does it mean", "E1102,and this", "E1103; and this?"],
        ["404,not found", "How do I log in?", "500,server error"],
        ["red,shoes", "blue,hat"],
        ["question", "Who won, and why?"],
    ],
)
def test_a_comma_in_a_line_of_text_is_no_separator(lines):
    assert [query.query for query in read_queries(write("q.txt", "\n".join(lines)))] == lines


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1,Who won?\n2,Who lost,billing", "line 2: 3 cells under 2 columns; put quotes"),
        ("Nr,Frage\n1,Wer?\n2,Was?", "no column is named query"),
    ],
)
def test_ambiguous_ids_and_texts_are_refused(text, problem):
    with pytest.raises(InputError, match=problem):
        read_queries(write("q.txt", text))


@pytest.mark.parametrize("column", ["relevant_doc_ids", "Gold", "ground_truth", "expected_ids"])
def test_label_columns(column):
    path = write("q.csv", f'query,{column}\n?,"a.md, The Lord of the Rings"\n!,\n')
    assert [q.relevant for q in read_queries(path)] == [{"a.md": 1, "The Lord of the Rings": 1}, {}]


def test_a_set_with_no_labels_names_its_unread_columns():
    path = write("q.csv", "query,ground_truth,Best Page,empty\n?,It is in Paris.,a.md,\n")
    [query], [note] = read_query_set(path)
    assert query.relevant == {}
    assert 'unread: "ground_truth", "Best Page";' in note
    assert read_query_set(path, write("j", "q1 0 a 1")).notes == []


def test_grades_beside_alternatives():
    path = write(
        "q.csv", 'query,relevant,alternatives\n?,"{""a"": 2, ""b"": 1}","[[""b"", ""a""]]"'
    )
    [query] = read_queries(path)
    assert (query.relevant, query.alternatives) == ({"a": 2, "b": 1}, (("b", "a"),))


def test_llamaindex_and_hipporag_sets():
    dataset = {"queries": {"q": "?"}, "corpus": {"a": "x"}, "relevant_docs": {"q": ["a"]}}
    assert read_queries(write("q.json", dataset)) == [Query("q", "?", relevant={"a": 1})]
    contexts = [{"title": t, "text": "x", "is_supporting": t == "A"} for t in "AB"]
    [query] = read_queries(write("q.json", [{"question": "?", "contexts": contexts}]))
    assert query.relevant == {content_id("A", "x"): 1}


def test_ragas_quotes_are_found_in_their_documents():
    refunds = "Refunds aren't made after thirty days, unless the parcel came broken or never came."
    keys = "Ask the porter for a spare key to the garage, and sign the book by the door."
    quotes = [f"<1-hop>\n\n**{refunds}**\n", f"<2-hop>\n\n{keys[:50]}", "Nobody wrote this."]
    cell = repr(quotes).replace('"', '""')
    text = f'user_input,reference_contexts,reference,synthesizer_name\n?,"{cell}",No.,multi\n'
    [query] = read_queries(write("q.csv", text))
    assert (query.cluster, query.relevant) == ("multi", {})
    documents = [Document("a", "", f"# Money\n\n{refunds} More."), Document("b", "", keys)]
    assert find_holders([quote.text for quote in query.evidence], documents) == [["a"], ["b"], []]


def test_what_a_system_retrieved_is_no_label():
    row = {"question": "?", "contexts": ["x"], "ground_truth": "Paris"}
    assert queries_from([row]).queries[0].evidence == (Quote("x"),)
    assert queries_from([row | {"answer": "Rome"}]).queries[0].evidence == ()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "query,docid,rating\nsteel kettle,a,1.0\nsteel kettle,b,\ntoaster,,\n"),
        ("r.json", {"queries": [{"query": "steel kettle", "ratings": {"a": 1.0}}]}),
        ("r.json", {"q1": {"a": 1}, "q2": {}}),
        ("r.yaml", "q1: [a]"),
        ("r.txt", "qid iter docid rel\nq1 0 a 1\n"),
        ("r.tsv.gz", gzip.compress(b"q1\t0\ta\t1\n", mtime=0)),
    ],
)
def test_layouts_of_qrels(name, content):
    queries = read_queries(write("q.txt", "steel kettle\ntoaster"), write(name, content))
    assert labels(queries) == {"q1": {"a": 1}, "q2": {}}


@pytest.mark.parametrize(
    "gold", ["after thirty days", "Yes", True, "在巴黎。", {"answer": "Paris"}]
)
def test_an_answer_is_not_an_id(gold):
    assert queries_from([{"query": "?", "gold": gold}]).queries[0].relevant == {}


def test_llamaindex_rag_dataset():
    example = {"query": "?", "reference_contexts": ["x"], "reference_answer": "y"}
    [query] = read_queries(write("q.json", {"examples": [example]}))
    assert query.evidence == (Quote("x"),)


def test_an_entity_in_topics_is_never_expanded():
    with pytest.raises(InputError, match="undefined entity"):
        read_queries(write("t.xml", f"{DOCTYPE}<topic number='1'><query>&word;</query></topic>"))


def test_ids_that_count_the_lines_are_labels():
    queries = read_queries(write("q.txt", "q1, Who won?\nq2, Who lost?"))
    assert queries == [Query("q1", "Who won?"), Query("q2", "Who lost?")]


ASKED = [{"question": "Why?", "relevant": ["a"]}, {"question": "How?", "relevant": ["b"]}]


@pytest.mark.parametrize(
    "content",
    [
        {"cases": ASKED},
        {"name": "ours", "version": 2, "owners": ["ann"], "golden set": ASKED},
        {"metadata": {"by": "ann"}, "suite": {"title": "ours", "tests": ASKED}},
        {"data": {"cases": ASKED}},
        {"cases": ASKED, "authors": [{"name": "ann"}]},
    ],
)
def test_the_rows_are_the_list_whatever_its_key(content):
    assert labels(read_queries(write("q.json", content))) == {"q1": {"a": 1}, "q2": {"b": 1}}


def test_lists_of_bare_questions():
    assert [q.query for q in read_queries(write("q.yaml", "mine: [Why, How]"))] == ["Why", "How"]
    assert [q.query for q in read_queries(write("q.yaml", "a: [Why]\nb: [How]"))] == ["Why", "How"]
    with pytest.raises(InputError, match=r'several lists \("billing", "shipping"\)'):
        read_queries(write("q.yaml", "billing: [Why, How]\nshipping: [When]"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "query,docid,rating,judge\n1,a,3,ann\n1,a,3,bo\n1,b,0,ann\n1,b,1,bo\n1,b,,cy\n"),
        ("r.csv", "query,docid,position,ann,bo,cy,note\n1,a,1,3,3,3,fine\n1,b,2,0,1,,\n"),
        ("r.csv", "query;docid;rating\n1;a;3,0\n1;b;0,5\n"),
        ("r.csv", "query,docid,ann,bo\n1,a,3,3E+00\n1,b,0,1E+00\n"),
        ("r.txt", "1 0 a 3\n1 0 b 0.25\n1 1 b 0.75\n"),
        ("r.json", {"1": {"a": [3, 3], "b": [0, 1, None]}}),
    ],
)
def test_grades_are_fractions_and_several_judges_give_their_mean(name, content):
    [query] = read_queries(questions("1"), write(name, content))
    assert json.dumps(query.relevant) == '{"a": 3, "b": 0.5}'


def test_a_file_for_each_judge_gives_their_mean():
    write("qrels/ann.txt", "1 0 a 1\n")
    write("qrels/bo.txt", "1 0 a 2\n")
    queries, [note] = read_query_set(questions("1"), "qrels")
    assert (labels(queries), "differ on 1 pair" in note) == ({"1": {"a": 1.5}}, True)


@pytest.mark.parametrize("columns", ["clicks,views\n1,a,3,250", "rank,verdict\n1,a,1,0"])
def test_other_numbers_are_no_grades(columns):
    with pytest.raises(InputError, match=r'found: "query", "docid".*name the grades'):
        read_queries(questions("1"), write("r.csv", f"query,docid,{columns}"))


def test_evidence_filter_history_and_count():
    row = {
        "query": "And for teams?",
        "history": ["How do refunds work?", {"role": "assistant", "content": "By card."}],
        "where": {"product": "billing", "version": 1.5, "region": None},
        "count": 14,
        "evidence": ["[1] a, b [2]", {"document": "refunds.md", "text": "another", "start": 120}],
    }
    [query] = read_queries(write("q.jsonl", json.dumps(row)))
    assert query.history == ("How do refunds work?", "By card.")
    assert (query.where, query.count) == ({"product": "billing", "version": 1.5}, 14)
    assert query.evidence == (Quote("[1] a, b [2]"), Quote("another", "refunds.md", 120))
    assert query.relevant == {}


def test_the_same_fields_in_a_sheet():
    text = 'query,Where.Product,history,count,evidence\nWhy?,a,"Hi, you",2E+00,"x, y"\nHow?,,,,\n'
    first, second = read_queries(write("q.csv", text))
    assert (first.where, first.history, first.count) == ({"Product": "a"}, ("Hi, you",), 2)
    assert (first.evidence, second) == ((Quote("x, y"),), Query("q2", "How?", numbered=True))


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"count": 0}, "1 or more"),
        ({"count": "1,000"}, "whole number"),
        ({"where": {"year": {"gt": 2020}}}, '"where.year" should be a text'),
        ({"evidence": [{"document": "a"}]}, 'no "text"'),
        ({"evidence": [{"text": "a", "start": -1}]}, "0 or more"),
    ],
)
def test_wrong_values_of_those_fields_are_refused(fields, problem):
    with pytest.raises(InputError, match=f"entry 1.*{problem}"):
        read_queries(write("q.json", [{"query": "?", **fields}]))


def test_a_column_that_only_shares_such_a_name_is_left_unread():
    row = {"query": "?", "relevant": "a", "where": "Paris", "count": "many", "evidence": [[1, 2]]}
    [query], notes = read_query_set(write("q.json", [row]))
    assert query == Query("q1", "?", relevant={"a": 1}, numbered=True)
    assert [note.split('"')[1] for note in notes] == ["evidence", "where", "count"]


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        ({"reference": "Paris.", "response": "Rome."}, "Paris."),
        ({"answer": ["Paris", "Lutetia"]}, "Paris\nLutetia"),
        ({"ground_truth": "It is Paris.", "answer": "Rome.", "contexts": ["x"]}, "It is Paris."),
        ({"answer": "Rome.", "contexts": ["x"]}, None),
        ({"ground_truth": "d1"}, None),
    ],
)
def test_a_reference_answer_is_kept_and_is_no_part_of_the_key(tmp_path, row, answer):
    [query] = queries_from([{"query": "Where?", "written_by": "small"} | row]).queries
    assert (query.answer, query.written_by) == (answer, "small")
    assert query.key() == Query("q1", "Where?").key()
    write_queries(tmp_path / "q.csv", [query])
    assert read_queries(tmp_path / "q.csv") == [query]
