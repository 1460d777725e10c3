"""One file of relevance judgments (qrels), as TREC, BEIR, Quepid and others write them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.records import Record, field_key
from graphrag.formats.rows import HEADER_WITHIN, delimited_rows, read_rows
from graphrag.formats.syntax import read_lines

_QRELS = {
    "query": ("queryid", "qid", "query", "label", "topic"),
    "document": ("corpusid", "docid", "documentid", "docno", "document", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "judgement", "judgment", "rating"),
}


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = {}
    for place, row in _judgements(path):
        record = Record(row, _QRELS, place)
        label, id_ = record.name("query"), record.name("document")
        if record.has("grade") and not record.name("grade"):
            continue  # not judged yet
        if not label or not id_:
            record.fail("expected a query-id, a corpus-id and a score")
        if not record.has("grade") and len(record.values) > 2:
            record.fail(f"no column is named {' or '.join(_QRELS['grade'])}; name the grades so")
        grade = record.grade(record.get("grade")) if record.has("grade") else 1
        if grades.setdefault(label, {}).setdefault(id_, grade) != grade:
            record.fail(f'"{id_}" has two grades for "{label}"; keep one')
    if not grades:
        raise InputError(f"{path} holds no judgements; check that it is the right file")
    return grades


def _judgements(path: Path) -> Iterator[tuple[str, object]]:
    limits.check_file(path, limits.TABLE_BYTES)
    if path.suffix.lower() in (".json", ".jsonl", ".parquet", ".csv"):
        return read_rows(path, _QRELS, "document", limits.TABLE_BYTES)
    head = (
        field_key(cell.strip('"'))
        for line in islice(read_lines(path), HEADER_WITHIN)
        for cell in re.split("[\t,;|]", line.strip())
    )
    if not set(head).isdisjoint(_QRELS["document"]):
        return delimited_rows(path, _QRELS, "document")
    return (
        (
            f"{path}, line {number}",
            {"query": fields[0], "document": fields[-2], "grade": fields[-1]},
        )
        for number, fields in _split_lines(path, (4, 3), "query 0 document grade")
    )


def _split_lines(
    path: Path, counts: tuple[int, ...], shape: str
) -> Iterator[tuple[int, list[str]]]:
    """Each line's fields. Where tabs separate them, they may hold spaces."""
    limits.check_file(path, limits.TABLE_BYTES)
    for number, line in enumerate(read_lines(path), 1):
        fields = line.strip().split("\t")
        fields = [field.strip() for field in fields] if len(fields) in counts else line.split()
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) not in counts:
            raise InputError(
                f'{path}, line {number}: {len(fields)} fields where "{shape}" has {counts[0]}; '
                "separate them with spaces, and write a space inside one as %20"
            )
        counts = (len(fields),)
        yield number, fields
