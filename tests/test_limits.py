"""Small files that would unpack to much are refused before they are read."""

import gzip
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter
from support import write

from graphrag import InputError, read_documents, read_queries
from graphrag.io import limits

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("name", "piece", "times", "problem"),
    [
        ("q.txt.gz", b"a" * 1000, 40_000, "100 times its size"),
        ("q.txt.gz", b"a\n", 300_000, "rows or objects"),
        ("q.csv.gz", b"a\r", 300_000, "rows or objects"),
        ("q.json.gz", b"[],", 300_000, "rows or objects"),
        ("q.txt", b"a\n", 2_000_001, "2,000,000 rows"),
    ],
    ids=["bytes", "lines", "returns", "objects", "questions"],
)
def test_too_much_text(name, piece, times, problem):
    content = piece * times
    with pytest.raises(InputError, match=problem):
        read_queries(write(name, gzip.compress(content) if name.endswith(".gz") else content))


def test_a_small_file_may_shrink_as_far_as_it_likes():
    assert len(read_queries(write("q.txt.gz", gzip.compress(b"Why?\n" * 5000)))) == 5000


def test_too_long_a_line_or_a_list(monkeypatch):
    with pytest.raises(InputError, match='"tags" is over the limit'):
        read_queries(write("q.json", [{"query": "?", "tags": "a," * 200_000}]))
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 100)
    with pytest.raises(InputError, match="line 2: over the limit"):
        read_documents(write("d.jsonl", '"a"\n' + json.dumps("a" * 100)))


def test_a_workbook_with_a_stray_cell_far_away():
    with xlsxwriter.Workbook("d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a"])
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read_documents("d.xlsx")


def test_a_cell_that_is_only_formatted_counts_for_nothing():
    with xlsxwriter.Workbook("d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a"])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert [document.text for document in read_documents("d.xlsx")] == ["a"]


def test_a_workbook_that_repeats_a_long_text():
    with xlsxwriter.Workbook("d.xlsx") as book:
        book.add_worksheet().write_column("A1", ["text", *["a" * 30_000] * 10_000])
    with pytest.raises(InputError, match="times its size"):
        read_documents("d.xlsx")


def test_a_workbook_that_unpacks_to_much():
    with zipfile.ZipFile("d.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", " " * 40_000_000)
    with pytest.raises(InputError, match="times its size"):
        read_documents("d.xlsx")


@pytest.mark.parametrize(
    "columns",
    [
        {"text": pl.repeat("a", 2_000_000)},
        {"text": pl.repeat("a" * 1000, 2000)},
        {"text": pl.repeat("a" * 1000, 2000).cast(pl.Categorical)},
        {"text": pl.lit("a"), "more": pl.struct(deep=pl.repeat("a" * 1000, 2000).implode())},
        {"text": pl.lit("a"), "more": pl.repeat(None, 200_000, dtype=pl.Int64).implode()},
        {"text": pl.lit("a" * 2_000_000)},
    ],
    ids=["rows", "repeats", "categories", "nested", "nulls", "page"],
)
def test_a_parquet_file_that_unpacks_to_much(columns, monkeypatch):
    monkeypatch.setattr(limits, "ANY_CELL_BYTES", limits.MIB)
    pl.select(**columns).write_parquet("d.parquet", statistics=False)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read_documents("d.parquet")


def test_a_long_text_that_yaml_aliases_repeat():
    with pytest.raises(InputError, match="with aliases written out"):
        read_documents(write("d.yaml", f"- &a {'a' * 100_000}\n" + "- *a\n" * 200))
