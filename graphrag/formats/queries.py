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
from graphrag.formats.given import given_rows, typed
from graphrag.formats.qrels import qrels_files as qrels_files
from graphrag.formats.qrels import with_qrels
from graphrag.formats.records import Record, content_id
from graphrag.formats.rows import Rows, read_rows
from graphrag.formats.syntax import read_text
from graphrag.model import Query, QuerySet

_FIELDS = {
    "label": ("label", "id", "qid", "queryid", "questionid"),
    "query": ("query", "question", "text", "querytext", "questiontext"),
    "cluster": ("cluster", "type", "questiontype", "category"),
    "tags": ("tags", "tag"),
    "relevant": ("relevant", "relevantids", "relevantdocs", "relevantdocuments", "retrievalgt"),
    "paragraphs": ("paragraphs",),
    "facts": ("supportingfacts",),
    "context": ("context",),
}
_BEIR_SUFFIXES = (".jsonl", ".parquet")
_KNOWN = {name for names in _FIELDS.values() for name in names}
_PARAGRAPH = {"title": ("title",), "text": ("text", "paragraphtext"), "supports": ("issupporting",)}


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
    plain = path.suffix.lower() in ("", ".txt", ".text")
    rows = _lines(path) if plain else read_rows(path, _FIELDS, "query", limits.TABLE_BYTES)
    queries = _queries(rows, str(path))
    if not qrels:
        return QuerySet(queries, [])
    return with_qrels(queries, Path(qrels), path.suffix.lower() in _BEIR_SUFFIXES)


def queries_from(rows: Iterable[dict[str, Any] | str | Query]) -> QuerySet:
    """Queries from a program's own values. A dict has the fields of a row in a file."""
    return QuerySet(_queries(given_rows(rows, "queries"), "the list of queries"), [])


def _queries(rows: Rows, source: str) -> list[Query]:
    queries: dict[str, Query] = {}
    checked = set(_KNOWN)
    for number, (place, row) in enumerate(rows, 1):
        if isinstance(row, Query):
            query = _checked(row, place)
        else:
            record = Record({"query": row} if isinstance(row, str) else row, _FIELDS, place)
            _refuse_typos(record, checked)
            query = _query(record, number)
        if queries.setdefault(query.label, query) is not query:
            raise InputError(
                f'{place}: the label "{query.label}" was used before; give each query its own'
            )
    if not queries:
        raise InputError(f"{source} holds no queries; add at least one")
    return _with_one_spelling(list(queries.values()))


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
        counts, chosen = Counter(sorted(names)), dict[str, str]()
        return {
            n: chosen.setdefault(normalize("NFKC", n).casefold(), n)
            for n, _ in counts.most_common()
        }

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


def _lines(path: Path) -> Rows:
    for number, line in enumerate(read_text(path, limits.TABLE_BYTES).split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", line


def _refuse_typos(record: Record, checked: set[str]) -> None:
    """Other fields are ignored, so a slip in one of these would quietly drop labels or scopes."""
    for name in sorted(record.values.keys() - checked):
        meant = get_close_matches(name, ["relevant", "cluster"], 1, 0.85)
        if meant and not record.has(meant[0]):
            record.fail(f'unknown field "{name}"; did you mean "{meant[0]}"?')
        checked.add(name)


def _query(record: Record, number: int) -> Query:
    text = record.text("query", limits.QUERY_CHARACTERS).strip()
    if not text:
        record.fail('"query" is missing or empty; write the question there')
    label, cluster = record.name("label") or f"q{number}", record.name("cluster")
    if not cluster and record.has("paragraphs") and (kind := re.match(r"(\w+?)__", label)):
        cluster = kind[1]  # such files give a question's type at the front of its id
    return Query(
        label,
        text,
        cluster or None,
        tuple(record.names("tags")),
        _relevant(record),
        _alternatives(record),
        numbered=not record.name("label"),
    )


def _relevant(record: Record) -> dict[str, int]:
    given = record.structure("relevant")
    if isinstance(given, dict):
        graded = {record.as_name(id_, "relevant"): g for id_, g in given.items() if g is not None}
        return {id_: record.grade(grade) for id_, grade in graded.items()}
    return dict.fromkeys(record.names("relevant") or _quoted_evidence(record), 1)


def _alternatives(record: Record) -> tuple[tuple[str, ...], ...]:
    """As in AutoRAG's `retrieval_gt`, any one id of an inner list is enough."""
    given = record.structure("relevant")
    lists = [item for item in given if isinstance(item, list)] if isinstance(given, list) else []
    groups = (tuple(record.as_names(ids, "relevant")) for ids in lists)
    return tuple(dict.fromkeys(group for group in groups if len(group) > 1))


def _quoted_evidence(record: Record) -> list[str]:
    """HippoRAG's question files carry the supporting passages themselves, and no ids."""
    if isinstance(paragraphs := record.get("paragraphs"), list):
        quoted = (Record(paragraph, _PARAGRAPH, record.place) for paragraph in paragraphs)
        return [
            content_id(p.name("title"), p.text("text", limits.DOCUMENT_CHARACTERS))
            for p in quoted
            if p.name("supports") not in ("false", "0")
        ]
    facts: Any = record.get("facts") or []
    try:
        texts = {title: "".join(lines) for title, lines in (facts and record.get("context")) or []}
        return [content_id(title.strip(), texts.get(title, "")) for title, _ in facts]
    except (TypeError, ValueError, AttributeError):
        record.fail(
            '"supporting_facts" and "context" should be lists of pairs that start with a title'
        )
