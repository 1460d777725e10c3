"""Giving queries the labels of a qrels file, or of a folder of them."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import quote, unquote

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import check_size, read_lines, suffix_of
from graphrag.io.records import Record, Rows, field_key, known_names
from graphrag.io.syntax import YAML_SUFFIXES, read_data
from graphrag.io.tables import (
    CONTAINERS,
    HEADER_WITHIN,
    copy_name,
    delimited_rows,
    is_json_lines,
    read_rows,
    write_rows,
)
from graphrag.model import Grade, Query, QuerySet

_QRELS = {
    "query": ("queryid", "qid", "query", "label", "topic", "questionid", "querytext", "question"),
    "document": ("corpusid", "docid", "documentid", "docno", "document", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "judgement", "judgment", "rating"),
}


def read_qrels(path: Path) -> dict[str, dict[str, Grade]]:
    grades: dict[str, dict[str, Grade]] = {}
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


SPLITS = ("test", "dev", "validation", "valid", "val", "train")  # in order of preference

Grades = dict[str, dict[str, Grade]]


def qrels_files(path: Path) -> list[Path]:
    """The files that are read. Of a folder's train, dev and test splits, that is only one."""
    files = _candidates(path)
    chosen = min(filter(None, map(_split, files)), key=SPLITS.index, default=None)
    return [file for file in files if _split(file) in (None, chosen)]


def with_qrels(queries: list[Query], path: Path, holds_all_splits: bool) -> QuerySet:
    """If the queries are those of every split, as in BEIR, only the judged split's are kept."""
    files = qrels_files(path)
    notes: list[str] = []
    grades: Grades = defaultdict(dict)
    for file in files:
        for label, judged in _by_label(queries, file, notes).items():
            grades[label] |= judged
    queries = [_judged(q, grades[q.label]) if q.label in grades else q for q in queries]

    split = next((file.name for file in files if _split(file)), None)
    if others := [file.name for file in _candidates(path) if file not in files]:
        notes.append(f"read {split} and not {', '.join(others)}, since splits are never merged")
    if split and holds_all_splits and (outside := sum(not q.relevant for q in queries)):
        notes.append(f"left out {outside} of {len(queries)} queries, which are not in {split}")
        queries = [query for query in queries if query.relevant]
    return QuerySet(queries, notes)


def copy_qrels(source: Path, target: Path) -> None:
    """Write the grades of a qrels file, and no other column, to a file named `copy_name`.

    For a folder, `target` is a folder too, and gets a copy of each file that is read.
    """
    if source.is_dir():
        for file in qrels_files(source):
            copy_qrels(file, target / copy_name(file))
        return
    rows = [
        {"query-id": label, "corpus-id": id_, "score": grade}
        for label, judged in read_qrels(source).items()
        for id_, grade in judged.items()
    ]
    write_rows(target, rows, list(rows[0]))


def _candidates(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.iterdir()
        if not file.is_dir()
        and not file.name.lower().startswith((".", "~$", "readme", "license"))
        and file.suffix != ".dvc"
    )


def _split(file: Path) -> str | None:
    name = re.sub(r"^qrels[._-]", "", file.name.lower()).partition(".")[0]
    return name if name in SPLITS else None


def _judged(query: Query, grades: dict[str, Grade]) -> Query:
    relevant = query.relevant | grades
    groups = (tuple(id_ for id_ in group if relevant[id_] > 0) for group in query.alternatives)
    return replace(query, relevant=relevant, alternatives=tuple(g for g in groups if len(g) > 1))


def _by_label(queries: list[Query], file: Path, notes: list[str]) -> Grades:
    """The file's grades under the queries' own labels. What that took is added to `notes`."""
    written = read_qrels(file)
    labels = {query.label for query in queries}
    meant = {name: label for name in written if (label := resolve(name, labels)) in labels}
    near = _near_misses([name for name in written if name not in meant], queries, file)
    meant |= near
    unknown = [name for name in written if name not in meant]
    if not meant:
        raise InputError(
            f'{file} judges none of the queries: it has labels like "{unknown[0]}", '
            f'and they have "{queries[0].label}"; give the matching file'
        )
    if near:
        name, label = next(iter(near.items()))
        notes.append(
            f'{file.name} names {len(near)} of the queries in another way, such as "{name}" '
            f'for "{label}"'
        )
    if unknown:
        notes.append(
            f"left out the judgments in {file.name} for {len(unknown)} of its {len(written)} "
            f'queries, which the query set lacks, such as "{unknown[0]}"'
        )

    grades: Grades = defaultdict(dict)
    for name, label in meant.items():
        for id_, grade in written[name].items():
            if grades[label].setdefault(id_, grade) != grade:
                raise InputError(
                    f'{file}: "{id_}" has two grades for "{label}", one under "{name}"; keep one'
                )
    return grades


def _near_misses(names: list[str], queries: list[Query], file: Path) -> dict[str, str]:
    """The label that each name means, if it is one spelled otherwise, or is a query's text."""
    if not names:
        return {}
    by_label, by_text = defaultdict(list), defaultdict(list)
    for query in queries:
        by_label[_loosely(query.label)].append(query.label)
        by_text[_loosely(query.query)].append(query.label)
    found = {}
    for name in names:
        key = _loosely(unescape(name))
        # A bare number is some other query's label, even if one query is that very number.
        labels = by_label.get(key) or ([] if key.isdigit() else by_text.get(key, []))
        if len(labels) > 1:
            raise InputError(
                f'{file}: "{name}" could mean the query "{labels[0]}" or "{labels[1]}"; '
                "write the label as the query set does"
            )
        if labels:
            found[name] = labels[0]
    return found


def _loosely(label: str) -> str:
    """Without case, extra spaces, or the zeros that a spreadsheet drops or adds."""
    label = " ".join(normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", label))


_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]|%(?=[0-9A-Fa-f]{2})|^#")


def escape(name: str) -> str:
    """White space separates the fields of TREC's formats, so a name has it as a URL does: `%20`."""
    return _UNSAFE.sub(lambda found: quote(found[0]), name)


def unescape(field: str) -> str:
    """Undo `escape`. A field that it could not have written, such as most URLs, stays as it is."""
    name = unquote(field)
    return name if name == field or escape(name) == field else field


def resolve(field: str, known: Container[str]) -> str:
    """As `unescape`, unless only the field as it stands is a known name."""
    name = unescape(field)
    return field if name not in known and field in known else name
