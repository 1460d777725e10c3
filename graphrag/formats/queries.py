"""Reading questions and their labels."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.answers import EVIDENCE, ID_COLUMNS, id_columns, read_answers
from graphrag.formats.fields import Record, Rows, known_names
from graphrag.formats.given import given_rows, typed
from graphrag.formats.qrels import qrels_files, with_qrels
from graphrag.formats.question_lines import text_rows
from graphrag.formats.rows import CONTAINERS, read_rows
from graphrag.formats.streams import suffix_of
from graphrag.model import Query, QuerySet
from graphrag.phrasing import some

_OWN = {
    "label": ("label", "id", "qid", "queryid", "questionid", "topicid"),
    "query": ("query", "question", "text", "querytext", "questiontext", "userinput"),
    "cluster": ("cluster", "type", "questiontype", "category", "synthesizername", "evolutiontype"),
    "tags": ("tags", "tag"),
    "relevant": ID_COLUMNS,
}
_FIELDS = _OWN | EVIDENCE
_BEIR_SUFFIXES = (".jsonl", ".parquet")
_UNREAD_SHOWN = 12
_TYPO_SIMILARITY = 0.85


def read_queries(
    path: str | PathLike[str], qrels: str | PathLike[str] | None = None
) -> list[Query]:
    """A query with no label gets `q` and its number. `qrels`, a file or a folder, adds labels.

    Anything left out is logged as a warning.
    """
    queries, notes = read_query_set(path, qrels)
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return queries


def read_query_set(path: str | PathLike[str], qrels: str | PathLike[str] | None = None) -> QuerySet:
    path = Path(path)
    if suffix_of(path) in CONTAINERS:
        rows = read_rows(path, _FIELDS, "query", limits.TABLE_BYTES)
    else:
        rows = text_rows(path, _FIELDS)
    own = _query_set(rows, str(path))
    if not qrels or not qrels_files(Path(qrels)):
        return own
    return with_qrels(own.queries, Path(qrels), suffix_of(path) in _BEIR_SUFFIXES)


def queries_from(rows: Iterable[dict[str, Any] | str | Query]) -> QuerySet:
    """Queries from a program's own values. A dict has the fields of a row in a file."""
    return _query_set(given_rows(rows, "queries"), "the list of queries")


def _query_set(rows: Rows, source: str) -> QuerySet:
    items = [(place, _as_record(row, place)) for place, row in rows]
    records = [item for _, item in items if isinstance(item, Record)]
    fields = _FIELDS | {"relevant": id_columns(records)}  # only all rows together can tell which
    for record in records:
        record.fields = fields
    _refuse_typos(records)

    queries: dict[str, Query] = {}
    for number, (place, item) in enumerate(items, 1):
        query = _checked(item, place) if isinstance(item, Query) else _query(item, number)
        if query.label in queries:
            raise InputError(
                f'{place}: the label "{query.label}" was used before; give each query its own'
            )
        queries[query.label] = query
    if not queries:
        raise InputError(f"{source} holds no queries; add at least one")
    notes = [] if any(query.relevant for query in queries.values()) else _unread_notes(records)
    return QuerySet(_with_one_spelling(list(queries.values())), notes)


def _as_record(row: Any, place: str) -> Record | Query:
    if isinstance(row, Query):
        return row
    return Record({"query": row} if isinstance(row, str) else row, _FIELDS, place)


def _unread_notes(records: list[Record]) -> list[str]:
    """A set with no labels may have them in a column of another name."""
    read = known_names(_OWN)
    unread = dict.fromkeys(
        f'"{str(name).strip():.60}"' for r in records for name, value in r.unread(read) if value
    )
    if not unread:
        return []
    return [
        f"no query has labels, and these columns went unread: {some(unread, _UNREAD_SHOWN)}; "
        'if one holds the ids of relevant documents, name it "relevant"'
    ]


def _checked(query: Query, place: str) -> Query:
    query = typed(query, place)
    record = Record({"label": query.label, "query": query.query}, _FIELDS, place)
    if not record.name("label") or not record.text("query", limits.QUERY_CHARACTERS).strip():
        record.fail('"label" or "query" is empty; fill it in')
    if stray := [id_ for group in query.alternatives for id_ in group if id_ not in query.relevant]:
        record.fail(f'"alternatives" names "{stray[0]}", and "relevant" does not; add it there')
    return query


def _with_one_spelling(queries: list[Query]) -> list[Query]:
    """Clusters or tags that differ only in case are one, spelled the commonest way."""

    def unify(names: Iterable[str]) -> dict[str, str]:
        spellings = [name for name, _ in Counter(sorted(names)).most_common()]
        commonest: dict[str, str] = {}
        return {s: commonest.setdefault(normalize("NFKC", s).casefold(), s) for s in spellings}

    clusters = unify(query.cluster for query in queries if query.cluster)
    tags = unify(tag for query in queries for tag in query.tags)
    return [
        replace(
            q,
            cluster=clusters.get(q.cluster or ""),
            tags=tuple(dict.fromkeys(map(tags.__getitem__, q.tags))),
        )
        for q in queries
    ]


def _refuse_typos(records: list[Record]) -> None:
    """Other fields are ignored, so a slip in one of these would quietly drop labels or scopes."""
    checked = known_names(_FIELDS)
    for record in records:
        for name in sorted(record.values.keys() - checked):
            meant = get_close_matches(name, ["relevant", "cluster"], n=1, cutoff=_TYPO_SIMILARITY)
            if meant and not record.has(meant[0]):
                record.fail(f'unknown field "{name}"; did you mean "{meant[0]}"?')
            checked.add(name)


def _query(record: Record, number: int) -> Query:
    text = record.text("query", limits.QUERY_CHARACTERS).strip()
    if not text:
        record.fail('"query" is missing or empty; write the question there')
    label, cluster = record.name("label"), record.name("cluster")
    if not cluster and record.has("paragraphs") and (kind := re.match(r"(\w+?)__", label)):
        cluster = kind[1]  # such files give a question's type at the front of its id
    return Query(
        label or f"q{number}",
        text,
        cluster or None,
        tuple(record.names("tags")),
        numbered=not label,
        **read_answers(record)._asdict(),
    )
