"""Documents from tables, from folders and from Python."""

import gzip
import json
import random
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from support import write
from xxhash import xxh3_128

from graphrag import Document, Index, InputError, Relation, read_documents
from graphrag.io import limits
from graphrag.io.documents import corpus_files, corpus_hash, documents_from, read_corpus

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


def texts(path):
    return {document.id: document.text for document in read_documents(path)}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_other_columns_become_metadata(suffix):
    kept = {"Team": "ops", "year": 2024, "price": 1.5, "open": False, "tags": ["a", "b"]}
    nested = {"source": "x.pdf", "Team": "other", "embedding": [0.5, 1.5]}
    row = {"id": 1, "text": "x", **kept, "none": None, "dense": [0.25] * 64, "metadata": nested}
    write("d.json", [row])
    pl.DataFrame([row]).write_parquet("d.parquet")
    [document] = read_documents(f"d.{suffix}")
    assert json.dumps(document.metadata) == json.dumps({"source": "x.pdf"} | kept)


def test_metadata_in_a_sheet():
    text = 'id,text,zip,tags,metadata,\n1,x,007,"[""a""]","{""page"": 2}",\n2,y,,[draft],,\n'
    assert [d.metadata for d in read_documents(write("d.csv", text))] == [
        {"page": 2, "zip": "007", "tags": ["a"]},
        {"tags": "[draft]"},
    ]


def test_langchain_dumps():
    row = {
        "id": None,
        "metadata": {"title": "T", "page": 1},
        "page_content": "x",
        "type": "Document",
    }
    serialised = {"lc": 1, "type": "constructor", "id": ["langchain", "Document"], "kwargs": row}
    for dump in row, serialised:
        assert read_documents(write("d.json", [dump])) == [
            Document("T", "T", "x", metadata={"page": 1})
        ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("d.csv", "id,text,body\n1, ,a\n2,b,\n", {"1": "a", "2": "b"}),
        ("d.tsv", 'id\ttext\n1\t"a\n2\tb\n3\tc"\n', {"1": '"a', "2": "b", "3": 'c"'}),
        ("d.tsv", 'id\ttext\ttitle\n1\t"a\tb"\n', {"1": '"a'}),
        ("d.tsv", 'id\ttext\n1\t"a\nb ""c"""\n', {"1": 'a\nb "c"'}),
        ("d.tsv", "0\ta b\n1\ttext\n2\tc\n", {"0": "a b", "1": "text", "2": "c"}),
        ("d.csv", "id,text\n'007,'=1+1\n", {"007": "=1+1"}),
        ("d.json", {"id": {"0": "a"}, "text": {"0": "x"}}, {"a": "x"}),
        ("d.json", {"queries": {"q": "?"}, "corpus": {"a": "x"}, "relevant_docs": {}}, {"a": "x"}),
        ("d.JSONL.GZ", gzip.compress(b'{"id": 1, "text": "x"}', mtime=0), {"1": "x"}),
        ("d.csv.gz", gzip.compress(b"\xef\xbb\xbfid;text\r\n1;x\r\n", mtime=0), {"1": "x"}),
    ],
)
def test_tables_as_tools_write_them(name, content, expected):
    assert texts(write(name, content)) == expected


def test_gzip_that_is_cut_off_or_too_large(monkeypatch):
    packed = gzip.compress(lines({"text": "x" * 2**21}).encode())
    with pytest.raises(InputError, match="not a whole gzip"):
        read_documents(write("d.jsonl.gz", packed[:-20]))
    monkeypatch.setattr(limits, "CORPUS_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read_documents(write("d.jsonl.gz", packed))


def workbook(**sheets):
    with xlsxwriter.Workbook("d.xlsx", {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return "d.xlsx"


def test_workbooks():
    first = [["Our pages"], [], ["ID", "Text", "Day"], [1, "a", date(2024, 1, 2)], [], ["007", 5]]
    path = workbook(About=[["Made by us"]], One=first, Two=[["text", "id"], ["c", 1.5]])
    assert read_documents(path) == [
        Document("1", "", "a", metadata={"Day": "2024-01-02"}),
        Document("007", "", "5"),
        Document("1.5", "", "c"),
    ]
    with pytest.raises(InputError, match='sheet "One", row 3: the id "1"'):
        read_documents(workbook(One=[["id", "text"], [1, "a"], [1, "b"]]))
    with pytest.raises(InputError, match='"One" and "Two"'):
        read_documents(workbook(One=first, Two=[["text"], ["c"]]))
    with pytest.raises(InputError, match="not a whole Excel"):
        read_documents(write("d.xlsx", "id,text"))


def test_a_folder_is_its_pages_and_the_rest_is_counted():
    never = (
        *("node_modules/x/README.md", "env/pyvenv.cfg", "env/lib/a.txt", ".obsidian/a.md"),
        *(".env", "prod.env", "~$a.docx", "_build/a.html"),
    )
    counted = (
        "1.png",
        "2.png",
        "prices.csv",
        "requirements.txt",
        "site/a.html",
        "site/searchindex.js",
    )
    for name in "a.md", "b.html", "sub/c.txt", *never, *counted:
        write(f"docs/{name}", "x")
    write("elsewhere/d.md", "x")
    links = {"more": "../elsewhere", "again": "sub", "sub/loop": "..", "up": "..", "e.txt": ".env"}
    for name, target in links.items():
        Path("docs", name).symlink_to(target)
    documents, [note] = read_corpus(Path("docs"))
    assert [d.id for d in documents] == ["a.md", "b.html", "more/d.md", "sub/c.txt"]
    assert corpus_files(Path("docs")) == [Path("docs", d.id) for d in documents]
    assert note.startswith("left out 6 files (2 .png, prices.csv, requirements.txt, site/a.html")


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_a_folder_of_shards_is_their_rows(suffix):
    write("set/README.md", "# About")
    write("set/dataset_info.json", {"rows": 2})
    write("set/queries.jsonl", lines({"text": "?"}))
    write("set/data/_SUCCESS", "")
    for n in "01":
        frame = pl.DataFrame({"id": [n], "text": ["x"]})
        getattr(frame, f"write_{suffix}".replace("jsonl", "ndjson"))(f"set/data/part-{n}.{suffix}")
    assert texts("set") == {"0": "x", "1": "x"}
    assert len(corpus_files(Path("set"))) == 2
    assert "README.md" in read_corpus(Path("set")).notes[0]
    write("set/notes.md", "One page does not outweigh them.")
    assert texts("set") == {"0": "x", "1": "x"}


def test_an_older_microsoft_project_is_its_last_run():
    write("rag/settings.yaml", "")
    write("rag/prompts/community_report.txt", "You are an assistant.")
    with pytest.raises(InputError, match="project with no text_units"):
        read_documents("rag")
    for run, text in ("20240701-090000", "old"), ("20240802-100000", "new"):
        home = write(f"rag/output/{run}/artifacts/stats.json", {}).parent
        units = {"id": ["u", "u"], "text": [text, text], "document_ids": [["d"], ["e"]]}
        pl.DataFrame(units).write_parquet(home / "create_final_text_units.parquet")
        files = {"id": ["d"], "title": ["a.txt"], "raw_content": [text], "metadata": [{"k": 1}]}
        pl.DataFrame(files).write_parquet(home / "create_final_documents.parquet")
    documents, notes = read_corpus(Path("rag"))
    assert documents == [Document("u", "a.txt", "new", metadata={"k": 1})]
    assert "1 exact repeat" in notes[-2]
    assert "20240802-100000" in notes[-1]


def test_lightrag_chunks_are_titled_by_their_file():
    chunks = {"a": "guide.pdf", "b": "unknown_source"}
    store = {id_: {"content": "x", "file_path": path} for id_, path in chunks.items()}
    write("rag/kv_store_text_chunks.json", store)
    write("rag/graph_chunk_entity_relation.graphml", "<graphml><graph/></graphml>")
    assert [document.title for document in read_documents("rag")] == ["guide.pdf", ""]


def test_a_merged_cell_holds_for_each_of_its_rows():
    with xlsxwriter.Workbook("d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a", "b", "c"])
        sheet.write("B1", "team")
        sheet.merge_range("B2:B3", "ops")
    assert [d.metadata.get("team") for d in read_documents("d.xlsx")] == ["ops", "ops", None]


def test_a_cached_index_counts_files_that_were_added_and_left_out():
    write("docs/a.md", "words")
    assert Index.from_dataset("docs").tables.notes.all() == []
    write("docs/slides.pptx", "")
    assert "slides.pptx" in Index.from_dataset("docs").tables.notes.all()[0]
