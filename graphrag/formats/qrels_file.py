"""One file of relevance judgments (qrels), as TREC, BEIR, Quepid and others write them."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.delimited import delimited_rows
from graphrag.formats.fields import Record, Rows, field_key, known_names
from graphrag.formats.headers import HEADER_WITHIN
from graphrag.formats.rows import CONTAINERS, is_json_lines, read_rows
from graphrag.formats.streams import check_size, read_lines, suffix_of
from graphrag.formats.syntax import YAML_SUFFIXES, read_data

_QRELS = {
    "query": ("queryid", "qid", "query", "label", "topic", "questionid", "querytext", "question"),
    "document": ("corpusid", "docid", "documentid", "docno", "document", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "judgement", "judgment", "rating"),
}


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = {}
    for place, row in _judgments(path):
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
        raise InputError(f"{path} holds no judgments; check that it is the right file")
    return grades


def _judgments(path: Path) -> Rows:
    check_size(path, limits.TABLE_BYTES)
    suffix = suffix_of(path)
    is_one_value = suffix in (".json", *YAML_SUFFIXES) and not is_json_lines(path)
    if is_one_value and (by_query := _by_query(read_data(path, limits.TABLE_BYTES))):
        return (
            (f'{path}, "{label}"', {"query": label, "document": id_, "grade": grade})
            for label, judged in by_query
            for id_, grade in judged
        )
    if suffix in CONTAINERS and suffix != ".tsv":
        return read_rows(path, _QRELS, "document", limits.TABLE_BYTES)
    return delimited_rows(path, _QRELS, "document") if _has_header(path) else _trec_rows(path)


def _has_header(path: Path) -> bool:
    lines = islice(read_lines(path), HEADER_WITHIN)
    cells = (cell.strip('"') for line in lines for cell in re.split("[\t,;|]", line.strip()))
    return any(field_key(cell) in _QRELS["document"] for cell in cells)


def _by_query(data: Any) -> list[tuple[Any, Iterable[tuple[Any, Any]]]]:
    """From `{query: {document: grade}}`, `{query: [document]}` or Quepid's JSON; else nothing."""
    if not isinstance(data, dict):
        return []
    pairs = list(data.items())
    if isinstance(rated := data.get("queries"), list):
        pairs = [(q.get("query"), q.get("ratings") or {}) for q in rated if isinstance(q, dict)]
    elif not known_names(_QRELS).isdisjoint(map(field_key, data)):
        return []  # one row, or columns
    if not all(isinstance(judged, dict) or _are_ids(judged) for _, judged in pairs):
        return []
    return [
        (label, judged.items() if isinstance(judged, dict) else [(id_, 1) for id_ in judged])
        for label, judged in pairs
    ]


def _are_ids(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(id_, (str, int)) for id_ in value)


def _trec_rows(path: Path) -> Rows:
    """Lines of `query 0 document grade`, or all without the 0. Between tabs, spaces are text."""
    widths: tuple[int, ...] = 4, 3
    for number, line in enumerate(read_lines(path), 1):
        place, fields = f"{path}, line {number}", line.strip().split("\t")
        fields = [field.strip() for field in fields] if len(fields) in widths else line.split()
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) not in widths:
            raise InputError(
                f'{place}: {len(fields)} fields where "query 0 document grade" has {widths[0]}; '
                "separate them with spaces, and write a space inside one as %20"
            )
        widths = (len(fields),)
        query, *_, document, grade = fields
        if field_key(grade) not in _QRELS["grade"]:  # or else it is a header
            yield place, {"query": query, "document": document, "grade": grade}
