"""Reading questions and their labels."""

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
from graphrag.formats.records import Record, content_id
from graphrag.formats.rows import Rows, read_rows
from graphrag.formats.syntax import read_text
from graphrag.formats.trec import read_qrels, resolve
from graphrag.model import Query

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
_KNOWN = {name for names in _FIELDS.values() for name in names}
_PARAGRAPH = {"title": ("title",), "text": ("text", "paragraphtext"), "supports": ("issupporting",)}


def read_queries(
    path: str | PathLike[str], qrels: str | PathLike[str] | None = None
) -> list[Query]:
    """A query with no label gets `q` and its number. `qrels`, a file or a folder, adds labels."""
    path = Path(path)
    plain = path.suffix.lower() in ("", ".txt", ".text")
    rows = _lines(path) if plain else read_rows(path, _FIELDS, "query", limits.TABLE_BYTES)
    queries: dict[str, Query] = {}
    checked = set(_KNOWN)
    for number, (place, row) in enumerate(rows, 1):
        record = Record({"query": row} if isinstance(row, str) else row, _FIELDS, place)
        _refuse_typos(record, checked)
        query = _query(record, number)
        if query.label in queries:
            record.fail(f'the label "{query.label}" was used before; give each query its own')
        queries[query.label] = query
    if not queries:
        raise InputError(f"{path} holds no queries; add at least one")
    for file in qrels_files(Path(qrels)) if qrels else []:
        _add_labels(queries, file)
    return _with_one_spelling(list(queries.values()))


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
    return Query(label, text, cluster or None, tuple(record.names("tags")), _relevant(record))


def _relevant(record: Record) -> dict[str, int]:
    given = record.structure("relevant")
    if isinstance(given, dict):
        graded = {record.as_name(id_, "relevant"): g for id_, g in given.items() if g is not None}
        return {id_: record.grade(grade) for id_, grade in graded.items()}
    return dict.fromkeys(record.names("relevant") or _quoted_evidence(record), 1)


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


def qrels_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file for file in path.iterdir() if not file.name.startswith(".") and file.suffix != ".dvc"
    )


def _add_labels(queries: dict[str, Query], path: Path) -> None:
    judged = {resolve(label, queries): grades for label, grades in read_qrels(path).items()}
    if queries.keys().isdisjoint(judged):
        raise InputError(
            f'{path} judges none of the queries: it has labels like "{next(iter(judged))}", '
            f'and they have "{next(iter(queries))}"; give the matching file'
        )
    for label in queries.keys() & judged.keys():
        queries[label] = replace(queries[label], relevant=queries[label].relevant | judged[label])
