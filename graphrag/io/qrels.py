"""Giving queries the labels of a qrels file, or of a folder of them."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import quote, unquote

from msgspec.structs import replace

from graphrag.errors import InputError, counted
from graphrag.io import limits
from graphrag.io.columns import Schema, listed
from graphrag.io.files import YAML_SUFFIXES, check_size, read_data, read_lines, suffix_of
from graphrag.io.records import Record, Rows, field_key, mean_grade, number_in
from graphrag.io.sheets import delimited_rows, read_head
from graphrag.io.tables import CONTAINERS, copy_name, is_json_lines, read_rows, write_rows
from graphrag.model import Grade, Query, QuerySet

_QRELS = {
    "query": ("queryid", "qid", "query", "label", "topic", "questionid", "querytext", "question"),
    "document": ("corpusid", "docid", "documentid", "docno", "document", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "judgement", "judgment", "rating"),
}
_SCHEMA = Schema(_QRELS, "document")
_NOT_A_JUDGE = re.compile(
    r"|unnamed.*|.*(rank|position)|(row|user|judge|book)?id|index|iter(ation)?|q0"
)
_JUDGES_SCALE = 10  # the highest grade that a column under a judge's name may hold

Grades = dict[str, dict[str, Grade]]
"""By query, then by document."""
Judged = tuple[str, str, Grade]


def read_qrels(path: Path, notes: list[str] | None = None) -> Grades:
    """The grades of one file, as it names its queries. Several for one pair give their mean."""
    notes = [] if notes is None else notes
    grades, repeated = _averaged(_judged_pairs(path, notes))
    if not grades:
        raise InputError(f"{path} holds no judgments; check that it is the right file")
    if repeated:
        notes.append(
            f"{path.name} has several grades for {counted(repeated, 'pair')}; the mean counts"
        )
    return grades


def _averaged(judgments: Iterable[Judged]) -> tuple[Grades, int]:
    """Each pair's mean grade, and how many pairs had grades that differ."""
    grades: Grades = defaultdict(dict)
    several: dict[tuple[str, str], list[Grade]] = {}
    for label, id_, grade in judgments:
        if id_ in grades[label]:
            several.setdefault((label, id_), [grades[label][id_]]).append(grade)
        grades[label][id_] = grade
    for (label, id_), given in several.items():
        grades[label][id_] = mean_grade(given)
    return dict(grades), sum(len(set(given)) > 1 for given in several.values())


def _judged_pairs(path: Path, notes: list[str]) -> Iterator[Judged]:
    """A blank grade is no judgment. A table of only queries and documents lists relevant pairs."""
    ungraded = []
    for place, row in _judgments(path):
        record = Record(row, _QRELS, place)
        if not record.has("grade"):
            ungraded.append(record)
        elif record.items("grade"):
            yield *_pair(record), record.grade(record.get("grade"))
    if all(len(record.values) <= 2 for record in ungraded):
        yield from ((*_pair(record), 1) for record in ungraded)
        return
    judges = _judge_columns(ungraded)
    notes.append(f"read the columns {listed(judges)} of {path.name} as the grades of judges")
    for record in ungraded:
        cells = (record.as_name(record.written.get(judge), "grade") for judge in judges)
        yield from ((*_pair(record), record.grade(cell)) for cell in cells if cell)


def _pair(record: Record) -> tuple[str, str]:
    label, id_ = record.name("query"), record.name("document")
    if not label or not id_:
        record.fail(
            f"expected a query-id, a corpus-id and a score (found: {listed(record.written)})"
        )
    return label, id_


def _judge_columns(records: list[Record]) -> list[Any]:
    """In a table with no column of grades, two or more columns of small numbers are judges'."""
    columns = defaultdict(list)
    for record in records:
        for name, cell in record.unread(_SCHEMA.known):
            if (
                cell is not None
                and str(cell).strip()
                and not _NOT_A_JUDGE.fullmatch(field_key(name))
            ):
                columns[name].append(str(cell).strip())
    highest = {}
    for name, cells in columns.items():
        numbers = [number for number in map(number_in, cells) if number is not None]
        if 2 * len(numbers) >= len(cells):
            highest[name] = max(numbers)
    if len(highest) < 2 or max(highest.values()) > _JUDGES_SCALE:
        records[0].fail(
            f"no column is named {' or '.join(_QRELS['grade'][:3])} "
            f"(found: {listed(records[0].written)}); name the grades so"
        )
    return list(highest)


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
        return read_rows(path, _SCHEMA, limits.TABLE_BYTES)
    return delimited_rows(path, _SCHEMA) if _has_header(path) else _trec_rows(path)


def _has_header(path: Path) -> bool:
    cells = (c.strip('"') for line in read_head(path) for c in re.split("[\t,;|]", line.strip()))
    return _SCHEMA.has_needed(cells)


def _by_query(data: Any) -> list[tuple[Any, Iterable[tuple[Any, Any]]]]:
    """From `{query: {document: grade}}`, `{query: [document]}` or Quepid's JSON; else nothing."""
    if not isinstance(data, dict):
        return []
    pairs = list(data.items())
    if isinstance(rated := data.get("queries"), list):
        pairs = [(q.get("query"), q.get("ratings") or {}) for q in rated if isinstance(q, dict)]
    elif not _SCHEMA.known.isdisjoint(map(field_key, data)):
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


def qrels_files(path: Path) -> list[Path]:
    """The files that are read. Of a folder's train, dev and test splits, that is only one."""
    files = _candidates(path)
    chosen = min(filter(None, map(_split, files)), key=SPLITS.index, default=None)
    return [file for file in files if _split(file) in (None, chosen)]


def with_qrels(queries: list[Query], path: Path, holds_all_splits: bool) -> QuerySet:
    """If the queries are those of every split, as in BEIR, only the judged split's are kept."""
    files = qrels_files(path)
    notes: list[str] = []
    grades, repeated = _averaged(
        (label, id_, grade)
        for file in files
        for label, judged in _by_label(queries, file, notes).items()
        for id_, grade in judged.items()
    )
    if repeated:
        notes.append(
            f"the files in {path.name} differ on {counted(repeated, 'pair')}; the mean counts"
        )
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
    written = read_qrels(file, notes)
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

    pairs = ((label, *judged) for name, label in meant.items() for judged in written[name].items())
    return _averaged(pairs)[0]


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
