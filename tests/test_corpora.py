"""Documents from tables, from folders and from Python."""

import random
from pathlib import Path

import polars as pl
import pytest
from support import write
from xxhash import xxh3_128

from graphrag import Document, InputError, Relation
from graphrag.formats.documents import corpus_hash, documents_from

pytestmark = pytest.mark.usefixtures("here")


def test_documents_from_python_values():
    relation = Relation("a", "b", "c")
    given = [
        {"id": 1, "title": float("nan"), "body": "x", "relations": [relation]},
        Document("2", "T", "y", ["e"]),
        Document("3"),
    ]
    assert documents_from(iter(given)).documents == [
        Document("1", "", "x", relations=(relation,)),
        Document("2", "T", "y", ("e",)),
        Document("3"),
    ]
    frame = pl.DataFrame({"id": [1], "text": ["x"]})
    assert documents_from(frame).documents == [Document("1", "", "x")]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (None, "should be a list"),
        ({"id": "a", "text": "x"}, "should be a list"),
        ([("a", "x")], r"documents\[0\]: expected named fields"),
        ([Document("a"), Document(2)], r"documents\[1\].*`id`"),
        ([Document("a", text=None)], "`text`"),
        ([Document("a", text=b"x")], "`text`"),
        ([Document("a", entities="Ada")], "`entities`"),
        ([Document("a", relations=(Relation("a", None, "c"),))], "relations"),
        ([Document("a", metadata={"k": object()})], "type object"),
        ([{"id": "a", "text": ["x"]}], '"text" should be text'),
        ([Document("a"), {"id": "a", "text": ""}], "used before"),
    ],
)
def test_wrong_python_values_get_our_message(given, problem):
    with pytest.raises(InputError, match=problem):
        documents_from(given)


@pytest.mark.parametrize("seed", range(4))
def test_the_hash_is_of_names_and_bytes_whatever_the_line_ends(seed):
    text = bytes(random.Random(seed).choices(b"a\n", k=600_000))
    stored = xxh3_128(b"a.md" + xxh3_128(text).digest()).hexdigest()  # as ledgers hold it
    for content in text, text.replace(b"\n", b"\r\n"):
        write("docs/a.md", content)
        assert corpus_hash(Path("docs")) == stored
    assert corpus_hash(write("d.parquet", b"\0\r\n")) != corpus_hash(write("d.parquet", b"\0\n"))
