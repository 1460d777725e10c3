"""Tables whose columns have names of their own: `--columns` and `--document-columns`."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import write

from graphrag import Document, InputError, Query, read_documents, read_queries
from graphrag.io.columns import parse_columns
from graphrag.io.documents import corpus_hash, corpus_key, documents_from, read_corpus
from graphrag.io.queries import queries_from
from graphrag.model import Quote

pytestmark = pytest.mark.usefixtures("here")
WRITERS = {"csv": "csv", "json": "json", "jsonl": "ndjson", "parquet": "parquet", "xlsx": "excel"}
LOG = {"Input Text": ["Why?", "How?"], "id": [7, 7], "context": ["a, b", ""], "shop": ["x", None]}
PARTS = {
    "id": [0, 1],
    "product_name": ["Kettle", "404"],
    "part": ["Body", "Content"],
    "price": [9.5, 20.5],
    "link": ["https://shop.invalid/0", ""],
    "care": ["Rinse it, weekly.", ""],
}


def table(columns, suffix):
    getattr(pl.DataFrame(columns), f"write_{WRITERS[suffix]}")(f"t.{suffix}")
    return Path(f"t.{suffix}")


@pytest.mark.parametrize("suffix", WRITERS)
def test_named_columns_of_questions(suffix):
    columns = parse_columns("question=input_text, relevant=id,evidence=context,where.shop=shop")
    labelled = {"relevant": {"7": 1}, "numbered": True}
    assert read_queries(table(LOG, suffix), columns=columns) == [
        Query("q1", "Why?", evidence=(Quote("a, b"),), where={"shop": "x"}, **labelled),
        Query("q2", "How?", **labelled),
    ]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        (None, r'found: "Input Text", "id", "context", "shop"\); .* --columns query=NAME'),
        ({"query": "inptu"}, 'named "inptu" .found: "Input Text", "id"'),
        ({"query": "input text+body"}, 'named "body"'),
        ({"query": "input text", "cluster": "team"}, 'named "team" .found: "Input Text"'),
        ({"query": "input text"}, "used before.*--columns relevant=NAME"),
        ({"reply": "id"}, 'no field "reply"; use label, query'),
    ],
)
def test_an_error_says_what_was_found_and_what_to_give(suffix, columns, problem):
    with pytest.raises(InputError, match=problem):
        read_queries(table(LOG, suffix), columns=columns)


@pytest.mark.parametrize("name", ["log.csv", "log.txt"])
def test_a_log_is_never_taken_for_something_else(name):
    text = "input,kind,email\nWhy so?,question,a@x.test\nHow so?,question,b@x.test\n"
    with pytest.raises(InputError, match='found: "input", "kind", "email"'):
        read_queries(write(name, text))
    assert read_queries(name, columns={"query": "input"})[1].query == "How so?"


def test_nested_fields():
    span = {
        "attributes": {"input.value": json.dumps({"messages": [{"say": "Hi"}, {"say": "Why?"}]})},
        "hits": [{"doc": {"id": "a"}}, {"doc": {"id": "b"}}],
        "user": {"Plan Name": "team"},
    }
    columns = {
        "query": "attributes.input.value.messages.-1.say",
        "history": "attributes.input.value.messages.0.say",
        "relevant": "hits.doc.id",
        "cluster": "user.plan_name",
    }
    [query] = read_queries(write("log.jsonl", json.dumps(span)), columns=columns)
    assert (query.query, query.history, query.cluster) == ("Why?", ("Hi",), "team")
    assert query.relevant == {"a": 1, "b": 1}


def test_joined_and_dropped_columns():
    row = {"subject": "Refund", "body": "When?", "one": "a, b", "two": ["c"], "count": 0}
    columns = parse_columns("query=subject+body,relevant=one+two,count=")
    [query] = queries_from([row], columns).queries
    assert (query.query, list(query.relevant), query.count) == ("Refund When?", list("abc"), 1)


@pytest.mark.parametrize("text", ["query", "text=a,b", "=a", "text=a,text=b"])
def test_an_option_that_is_no_list_of_pairs_is_refused(text):
    with pytest.raises(InputError, match=r"write .*="):
        parse_columns(text)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_text_column_is_searched_if_none_is_named(suffix):
    documents, [note] = read_corpus(table(PARTS, suffix))
    assert [(d.id, d.text) for d in documents] == [
        ("0", "Kettle\n\nBody\n\nRinse it, weekly."),
        ("1", "404\n\nContent"),
    ]
    assert documents[0].metadata["part"] == "Body"
    assert 'searched: "product_name", "part", "care";' in note


def test_such_a_table_under_a_title_and_with_semicolons():
    text = 'Exported Monday, 3 May\n\nid;name;care\nA1;Kettle;"Rinse, dry,\nstore"\nA2;Pan;Oil\n'
    assert [(d.title, d.text) for d in read_documents(write("d.csv", text))] == [
        ("Kettle", "Rinse, dry,\nstore"),
        ("Pan", "Oil"),
    ]


def test_named_columns_of_documents():
    row = {"id": 5, "sku": "A1", "label": "Kettle", "summary": "Boils.", "steps": ["Fill.", "Go."]}
    columns = parse_columns("id=sku,title=label,text=summary+steps")
    expected = [Document("A1", "Kettle", "Boils.\n\nFill.\n\nGo.", metadata={"id": 5})]
    assert read_corpus(write("d.json", {"products": [row]}), columns=columns) == (expected, [])
    assert documents_from([row], columns).documents == expected
    with pytest.raises(InputError, match=r'named "stpes".*--document-columns'):
        read_documents("d.json", {"text": "summary+stpes"})


def test_sentences_that_are_not_searched_are_pointed_out():
    path = write("d.json", [{"question": "How do I join the course?", "text": "Sign up."}])
    assert 'not searched: "question"' in read_corpus(path).notes[0]
    assert read_corpus(path, columns={"text": "text"}).notes == []


def test_pages_have_no_columns():
    with pytest.raises(InputError, match="no columns to name"):
        read_documents(write("docs/a.md", "x").parent, {"text": "body"})


@pytest.mark.parametrize("hashed", [corpus_hash, corpus_key])
def test_columns_enter_the_hash_only_when_given(hashed):
    path = table(PARTS, "csv")
    assert hashed(path) == hashed(path, {}) != hashed(path, {"text": "care"})
    assert hashed(path, {"text": "care"}) != hashed(path, {"text": "part"})
