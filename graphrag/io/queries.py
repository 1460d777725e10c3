"""Reading and writing questions, with their scopes, filters and labels."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.answers import (
    ID_COLUMNS,
    PASSAGE_FIELDS,
    QUOTE,
    answer_columns,
    id_columns,
    read_answers,
    reference_answer,
)
from graphrag.io.columns import Columns, Schema, listed
from graphrag.io.files import (
    check_size,
    first_lines,
    has_more_lines,
    read_lines,
    suffix_of,
    write_text,
)
from graphrag.io.qrels import qrels_files, with_qrels
from graphrag.io.records import (
    Fields,
    Record,
    Rows,
    field_key,
    given_rows,
    json_value,
    known_names,
    number_in,
    typed,
)
from graphrag.io.sheets import delimited_rows, is_delimited
from graphrag.io.tables import CONTAINERS, TEXT_SUFFIXES, WRITTEN, Row, read_rows, write_rows
from graphrag.io.trec_topics import topic_rows
from graphrag.model import Query, QuerySet, Quote

_OWN = {
    "label": ("label", "id", "qid", "queryid", "questionid", "topicid"),
    "query": ("query", "question", "text", "querytext", "questiontext", "userinput"),
    "cluster": ("cluster", "type", "questiontype", "category", "synthesizername", "evolutiontype"),
    "tags": ("tags", "tag"),
    "relevant": ID_COLUMNS,
    "evidence": ("evidence",),
    "where": ("where",),
    "history": ("history",),
    "count": ("count",),
    "answer": ("referenceanswer", "reference", "expectedanswer", "expectedoutput", "answer"),
    "written_by": ("writtenby",),
    "stands_for": ("standsfor",),
}
_FIELDS = _OWN | PASSAGE_FIELDS
_ANSWER_FIELDS = ("relevant", "evidence", *PASSAGE_FIELDS)
_BEIR_SUFFIXES = (".jsonl", ".parquet")
_MESSAGE = {"text": ("content", "text")}
_ROW_A_LINE = (*TEXT_SUFFIXES, ".csv", ".tsv", ".jsonl", ".ndjson")
_TYPO_SIMILARITY = 0.85
ALWAYS_WRITTEN = ("label", "query", "cluster", "tags", "relevant")  # for people to fill in


def read_queries(
    path: str | PathLike[str],
    qrels: str | PathLike[str] | None = None,
    columns: Columns | None = None,
) -> list[Query]:
    """A query with no label gets `q` and its number. `qrels`, a file or a folder, adds labels.

    `columns` says which column holds a field, as in `{"query": "input", "relevant": "id"}`.
    Anything left out is logged as a warning, and a file that can't be read is an `InputError`.
    """
    queries, notes = read_query_set(path, qrels, columns)
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return queries


def read_query_set(
    path: str | PathLike[str],
    qrels: str | PathLike[str] | None = None,
    columns: Columns | None = None,
) -> QuerySet:
    """As `read_queries`, with the notes returned rather than logged."""
    path, schema = Path(path), question_schema(columns)
    queries, notes, unread = _read(_file_rows(path, schema), schema, str(path))
    if not qrels or not qrels_files(Path(qrels)):
        return QuerySet(queries, notes + unread)
    judged = with_qrels(queries, Path(qrels), suffix_of(path) in _BEIR_SUFFIXES)
    return QuerySet(judged.queries, notes + judged.notes)


def queries_from(
    rows: Iterable[dict[str, Any] | str | Query], columns: Columns | None = None
) -> QuerySet:
    """Queries from a program's own values. A dict has the fields of a row in a file."""
    given = given_rows(rows, "queries")
    queries, notes, unread = _read(given, question_schema(columns), "the list of queries")
    return QuerySet(queries, notes + unread)


def question_schema(columns: Columns | None) -> Schema:
    return Schema(_FIELDS, "query", "--columns", columns, families=("where",))


def _file_rows(path: Path, schema: Schema) -> Rows:
    """The rows of a table, TREC's topics, or the lines of a text file."""
    check_size(path, limits.TABLE_BYTES)
    suffix = suffix_of(path)
    if suffix in _ROW_A_LINE and has_more_lines(path, limits.QUESTIONS):
        raise _too_many(path)
    if suffix not in CONTAINERS:
        has_tags = any(line.startswith("<") for line in first_lines(path, 1))
        if has_tags and (topics := topic_rows(path)):
            return topics
    if suffix not in TEXT_SUFFIXES:
        return read_rows(path, schema, limits.TABLE_BYTES)  # which names the formats
    return text_rows(path, schema)


def text_rows(path: Path, schema: Schema) -> Rows:
    """A text file is a table, or has one question on each line."""
    if is_delimited(path, schema):
        return delimited_rows(path, schema)
    name, lines = str(path), enumerate(read_lines(path), 1)
    return ((f"{name}, line {number}", line.strip()) for number, line in lines if line.strip())


def _too_many(source: object) -> InputError:
    return InputError(f"{source} is over the limit of {limits.QUESTIONS:,} rows; take a sample")


def _read(rows: Rows, schema: Schema, source: str) -> tuple[list[Query], list[str], list[str]]:
    """The queries, the notes on them, and the note that is due only if no qrels follow."""
    items = [_item(row, schema, place) for place, row in islice(rows, limits.QUESTIONS + 1)]
    if len(items) > limits.QUESTIONS:
        raise _too_many(source)
    if not items:
        raise InputError(f"{source} holds no queries; add at least one")
    records = [item for item in items if isinstance(item, Record)]
    if records:
        schema.check_columns(source)
    _refuse_typos(records, schema)
    fields, notes = _fields_of(records, schema)
    present = {field.partition(".")[0] for field, names in fields.items() if names}

    queries: dict[str, Query] = {}
    for number, item in enumerate(items, 1):
        if isinstance(item, Record):
            item.fields = fields
            query, place = _query(item, number, present, schema), item.place
        else:
            query, place = item
        if query.label in queries:
            raise InputError(
                f'{place}: the label "{query.label}" was used before; give each query its own, '
                "or if that column names the answer, say so with --columns relevant=NAME"
            )
        queries[query.label] = query
    is_labelled = any(query.relevant or query.evidence for query in queries.values())
    unread = [] if is_labelled else _unread_notes(records, schema)
    return _with_one_spelling(list(queries.values())), notes, unread


def _item(row: Any, schema: Schema, place: str) -> Record | tuple[Query, str]:
    if isinstance(row, Query):
        return _checked(row, place), place
    return schema.record({"query": row} if isinstance(row, str) else row, place)


def _fields_of(records: list[Record], schema: Schema) -> tuple[Fields, list[str]]:
    """For each field, the columns of these rows that hold it, which only all of them can tell."""
    names = set[str]().union(*(record.values for record in records))
    fields = {f: tuple(n for n in usual if n in names) for f, usual in schema.fields.items()}
    if "relevant" not in schema.columns:
        named = schema.known - known_names(schema.fields)
        fields["relevant"] = tuple(name for name in id_columns(records) if name not in named)
    if "answer" not in schema.columns:
        fields["answer"] = answer_columns(fields["answer"], names, fields["relevant"])
    if any(name.startswith("where.") for name in names):
        beside = where_columns((n for record in records for n in record.written), schema)
        fields |= {field: column for field, column in beside.items() if field not in fields}

    notes = []
    for field, kind in _KINDS.items():
        if field not in schema.columns and fields[field]:
            values = [item for record in records for item in record.items(field)]
            if values and not any(map(kind.fits, values)):
                fields[field] = ()
                notes.append(
                    f'left the column "{field}" unread, since it does not hold {kind.name}'
                )
    return fields, notes


def where_columns(names: Iterable[Any], schema: Schema) -> dict[str, tuple[str, ...]]:
    """The fields that columns with names such as `where.product` hold."""
    fields: dict[str, tuple[str, ...]] = {}
    for name in () if "where" in schema.columns else dict.fromkeys(names):
        head, _, key = str(name).strip().partition(".")
        if key and field_key(head) == "where" and field_key(name) not in schema.known:
            fields.setdefault(f"where.{key}", (field_key(name),))
    return fields


class _Kind(NamedTuple):
    name: str
    fits: Callable[[Any], bool]


_KINDS = {
    "evidence": _Kind(
        "quotes", lambda item: _is_text_or_has(item, QUOTE["text"] + QUOTE["document"])
    ),
    "history": _Kind("earlier turns", lambda item: _is_text_or_has(item, _MESSAGE["text"])),
    "where": _Kind('maps such as {"product": "billing"}', lambda item: isinstance(item, dict)),
    "count": _Kind("numbers", lambda item: number_in(item) is not None),
}
"""These names are common words. A column with no value of the kind means something else by it."""


def _is_text_or_has(item: Any, names: tuple[str, ...]) -> bool:
    if isinstance(item, dict):
        return any(field_key(key) in names for key in item)
    return isinstance(item, str)


def _query(record: Record, number: int, present: set[str], schema: Schema) -> Query:
    """`present` are the fields that the table has. Passing over the others keeps a log quick."""
    text = record.text("query", limits.QUERY_CHARACTERS).strip()
    if not text and not record.has("query"):
        raise schema.missing(record.place, record.written)
    if not text:
        record.fail('"query" is missing or empty; write the question there')
    label = record.name("label") if "label" in present else ""
    given: dict[str, Any] = {}
    if "cluster" in present or "paragraphs" in present:
        given["cluster"] = _cluster(record, label)
    if "tags" in present:
        given["tags"] = tuple(record.names("tags"))
    if "answer" in present:
        given["answer"] = reference_answer(record)
    if "written_by" in present:
        given["written_by"] = record.name("written_by") or None
    if "stands_for" in present:
        given["stands_for"] = record.whole_number("stands_for", least=1)
    if not present.isdisjoint(_ANSWER_FIELDS):
        given |= read_answers(record)._asdict()
    for field, read in ("where", read_where), ("history", _history), ("count", _count):
        if field in present:
            try:
                given[field] = read(record)
            except InputError as error:
                raise InputError(f"{error}, or leave it unread with --columns {field}=") from error
    return Query(label or f"q{number}", text, numbered=not label, **given)


def _cluster(record: Record, label: str) -> str | None:
    cluster = record.name("cluster")
    if not cluster and record.has("paragraphs") and (kind := re.match(r"(\w+?)__", label)):
        return kind[1]  # MuSiQue gives a question's type at the front of its id
    return cluster or None


def read_where(record: Record) -> dict[str, Any]:
    """A map under `where`, and each column such as `where.product`. An empty value is no filter."""
    conditions: dict[Any, Any] = {}
    for given in record.items("where"):
        if not isinstance(given, dict):
            record.fail('"where" should be a map, such as {"product": "billing"}')
        conditions |= given
    named = (field for field in record.fields if field.startswith("where."))
    conditions |= {field.removeprefix("where."): record.get(field) for field in named}

    where = {}
    for key, given in conditions.items():
        value = json_value(given)
        if any(
            isinstance(v, (list, dict)) for v in (value if isinstance(value, list) else [value])
        ):
            record.fail(f'"where.{key}" should be a text, a number, a boolean, or a list of them')
        if value not in (None, "", []):
            where[record.as_name(key, "where")] = value
    return where


def _history(record: Record) -> tuple[str, ...]:
    """Texts, or a chat's messages."""
    turns = (
        Record(turn, _MESSAGE, record.place).get("text") if isinstance(turn, dict) else turn
        for turn in record.items("history")
    )
    texts = (record.as_text(turn, "history", limits.DOCUMENT_CHARACTERS).strip() for turn in turns)
    return tuple(filter(None, texts))


def _count(record: Record) -> int:
    return record.whole_number("count", least=1) or 1


def _checked(query: Query, place: str) -> Query:
    query = typed(query, place)
    record = Record({"label": query.label, "query": query.query}, _FIELDS, place)
    if not record.name("label") or not record.text("query", limits.QUERY_CHARACTERS).strip():
        record.fail('"label" or "query" is empty; fill it in')
    if stray := [id_ for group in query.alternatives for id_ in group if id_ not in query.relevant]:
        record.fail(f'"alternatives" names "{stray[0]}", and "relevant" does not; add it there')
    for name, number in ("count", query.count), ("stands_for", query.stands_for):
        if number is not None and number < 1:
            record.fail(f'"{name}" is {number}; write a whole number of 1 or more')
    return query


def _with_one_spelling(queries: list[Query]) -> list[Query]:
    """Clusters or tags that differ only in case are one, spelled the commonest way."""

    def unify(names: Iterable[str]) -> dict[str, str]:
        spellings = [name for name, _ in Counter(sorted(names)).most_common()]
        commonest: dict[str, str] = {}
        return {s: commonest.setdefault(normalize("NFKC", s).casefold(), s) for s in spellings}

    clusters = unify(query.cluster for query in queries if query.cluster)
    tags = unify(tag for query in queries for tag in query.tags)
    if all(name == spelling for name, spelling in (*clusters.items(), *tags.items())):
        return queries
    return [
        replace(
            q,
            cluster=clusters.get(q.cluster or ""),
            tags=tuple(dict.fromkeys(map(tags.__getitem__, q.tags))),
        )
        for q in queries
    ]


def _refuse_typos(records: list[Record], schema: Schema) -> None:
    """Other fields are ignored, so a slip in one of these would quietly drop labels or scopes."""
    checked = set(schema.known)
    for record in records:
        for name in sorted(record.values.keys() - checked):
            meant = get_close_matches(name, ["relevant", "cluster"], n=1, cutoff=_TYPO_SIMILARITY)
            if meant and not record.has(meant[0]):
                record.fail(f'unknown field "{name}"; did you mean "{meant[0]}"?')
            checked.add(name)


def _unread_notes(records: list[Record], schema: Schema) -> list[str]:
    """A set with no labels may have them in a column of another name."""
    read = schema.known - known_names(PASSAGE_FIELDS)
    names = dict.fromkeys(name for r in records for name, value in r.written.items() if value)
    unread = [
        n for n in names if field_key(n) not in read and not field_key(n).startswith("where.")
    ]
    if not unread:
        return []
    return [
        f"no query has labels, and these columns went unread: {listed(unread)}; "
        "if one holds the ids of relevant documents, give --columns relevant=NAME"
    ]


def write_queries(path: str | PathLike[str], queries: Sequence[Query]) -> None:
    """Write the queries in the format that the file's suffix names, over any file that is there."""
    path = Path(path)
    check_writable(path)
    try:
        _write(path, queries)
    except OSError as error:
        raise InputError(f"{path} can't be written ({error.strerror}); choose another") from error


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: can't write that format; end its name in {', '.join(WRITTEN)}")


def copy_questions(source: Path, target: Path, columns: Columns | None = None) -> None:
    """Write what is read of a question file, and no other column, to a file named `copy_name`.

    The copy reads back, with no `columns`, as the same queries.
    """
    queries = read_query_set(source, columns=columns).queries
    if suffix_of(source) in TEXT_SUFFIXES and not columns:
        lines = [line.strip() for line in read_lines(source) if line.strip()]
        if lines == [query.query for query in queries]:
            write_text(target, "".join(f"{line}\n" for line in lines))
            return
    _write(target, queries)


def _write(path: Path, queries: Sequence[Query]) -> None:
    write_rows(path, [question_row(query, n) for n, query in enumerate(queries, 1)], ALWAYS_WRITTEN)


def question_row(query: Query, number: int = 0) -> Row:
    """The fields that have a value, each in its simplest form."""
    is_graded = any(grade != 1 for grade in query.relevant.values())
    fields = {
        "label": None if query.numbered and query.label == f"q{number}" else query.label,
        "query": query.query,
        "cluster": query.cluster,
        "tags": list(query.tags),
        "relevant": dict(query.relevant) if is_graded else list(query.relevant),
        "alternatives": [list(ids) for ids in query.alternatives],
        "evidence": [_quote_row(quote) for quote in query.evidence],
        "where": query.where,
        "history": list(query.history),
        "count": query.count if query.count != 1 else None,
        "stands_for": query.stands_for,
        "answer": query.answer,
        "written_by": query.written_by,
    }
    return {name: value for name, value in fields.items() if value}


def _quote_row(quote: Quote) -> Row | str:
    if quote == Quote(quote.text):
        return quote.text
    fields = {"document": quote.document, "text": quote.text, "start": quote.start}
    return {name: value for name, value in fields.items() if value is not None}
