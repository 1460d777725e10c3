"""Documents from the rows of a file: our own, BEIR's, AutoRAG's, HippoRAG's and LangChain's."""

import os
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Columns, Schema
from graphrag.io.records import Record, Rows, content_id, field_key, known_names, metadata_of, typed
from graphrag.io.tables import read_rows
from graphrag.model import Corpus, Document, Relation

_GRAPH_FIELDS = {
    "entities": ("entities", "extractedentities"),
    "relations": ("relations",),
    "triples": ("extractedtriples", "triples"),
    "links": ("links",),
}
_FIELDS = {
    "id": ("id", "docid", "documentid", "corpusid", "chunkid", "passageid", "pid", "idx"),
    "title": ("title", "name"),
    "text": ("text", "contents", "content", "body", "paragraphtext", "pagecontent", "passage"),
    **_GRAPH_FIELDS,
}
_GRAPH = known_names(_GRAPH_FIELDS)
_PLAIN = {"id", "title", "text"}
_TITLE_LINE = 300  # characters; in OpenIE's results, a passage's first line is its title
_RELATION = {
    "source": ("source", "subject", "head"),
    "type": ("type", "relation", "predicate"),
    "target": ("target", "object", "tail"),
}


def document_schema(columns: Columns | None) -> Schema:
    return Schema(_FIELDS, "text", "--document-columns", columns)


def read_tables(path: Path, files: list[Path], schema: Schema) -> Corpus:
    """The rows of one file, or of a folder's shards."""
    rows = (
        row for f in files for row in read_rows(f, schema.headings, "text", limits.CORPUS_BYTES)
    )
    return collect(rows, schema, f"{path}{os.sep}" if path.is_dir() else f"{path}, ")


def collect(rows: Rows, schema: Schema, prefix: str = "") -> Corpus:
    """A document for each row. Notes give a row's place without `prefix`."""
    documents: dict[str, Document] = {}
    unnamed: list[Document] = []
    malformed: list[str] = []
    repeats = 0
    for place, row in rows:
        if isinstance(row, Document):
            document = row if _is_plain(row) else typed(row, place)
        else:
            document = _document(schema.record(_named_fields(row), place), schema, malformed)
        if not document.id:
            document = replace(document, id=content_id(document.title, document.text))
            if document.id in documents:
                repeats += 1
                continue
            unnamed.append(document)
        if document.id in documents:
            raise InputError(
                f'{place}: the id "{document.id}" was used before; give each document its own'
            )
        documents[document.id] = document

    schema.check_columns(prefix[:-1].rstrip(",") or "the list of documents")
    documents |= _named_by_title(unnamed, documents)

    notes = [f"left out {repeats} exact repeats of earlier documents"] if repeats else []
    if malformed:
        first = malformed[0].removeprefix(prefix)
        notes.append(f"left out {len(malformed)} malformed triples, the first in {first}")
    return Corpus(list(documents.values()), notes)


def _named_by_title(unnamed: list[Document], ids: Container[str]) -> dict[str, Document]:
    """By its former id, each document whose title can serve as its id, since no other has it."""
    titles = Counter(document.title for document in unnamed)
    return {
        document.id: replace(document, id=document.title)
        for document in unnamed
        if document.title and titles[document.title] == 1 and document.title not in ids
    }


def _is_plain(document: Document) -> bool:
    """Whether it holds three strings and no more, which is quick to tell."""
    id_, title, text = document.id, document.title, document.text
    return type(id_) is type(title) is type(text) is str and document == Document(id_, title, text)


def _named_fields(row: Any) -> Any:
    """A bare string is a text. LangChain adds fields of its own, and an id that may be empty."""
    if isinstance(row, str):
        return {"text": row}
    if isinstance(row, dict) and "lc" in row and isinstance(row.get("kwargs"), dict):
        row = row["kwargs"]
    if isinstance(row, dict) and "page_content" in row:
        own = ("type", "Document"), ("id", None), ("id", "")
        return dict(item for item in row.items() if item not in own)
    return row


def _document(record: Record, schema: Schema, malformed: list[str]) -> Document:
    if not record.has("text"):
        found = ", ".join(record.values) or "none"
        record.fail(f'no "text" field (it has {found}); add one, if only an empty one')
    id_, title = record.name("id"), record.name("title")
    if not id_ and record.has("id"):
        record.fail('"id" is empty; fill it in')
    text = record.text("text", limits.DOCUMENT_CHARACTERS)
    if record.values.keys() <= _PLAIN:
        return Document(id_, title, text)

    # Every other field is metadata, unless it only repeats the text under another of its names.
    read = {record.filled("id"), record.filled("title") if title else None, record.filled("text")}
    named = {field_key(part) for column in schema.columns.values() for part in column.split("+")}
    copies = {n for n in _FIELDS["text"] if n in record.values and text in str(record.values[n])}
    metadata = metadata_of(record.unread(read | copies | _GRAPH | named))
    if not title and isinstance(metadata.get("title"), (str, int)):
        title = record.as_name(metadata.pop("title"), "title")
    if record.values.keys().isdisjoint(_GRAPH):
        return Document(id_, title, text, metadata=metadata)

    if not title and record.has("triples") and "\n" in text[:_TITLE_LINE]:
        title, _, text = text.partition("\n")
    relations = [_relation(record, item) for item in _items(record, "relations")]
    for triple in _items(record, "triples"):
        if _is_triple(triple):
            relations.append(Relation(*(record.as_name(part, "triple") for part in triple)))
        else:
            malformed.append(record.place)
    entities, links = tuple(record.names("entities")), tuple(record.names("links"))
    return Document(id_, title.strip(), text, entities, tuple(relations), links, metadata)


def _items(record: Record, field: str) -> list[Any]:
    items = record.structure(field)
    if not isinstance(items, list):
        record.fail(f'"{field}" should be a list')
    return items


def _is_triple(triple: Any) -> bool:
    return (
        isinstance(triple, list)
        and len(triple) == 3
        and all(isinstance(part, (str, int)) and str(part).strip() for part in triple)
    )


def _relation(record: Record, item: Any) -> Relation:
    if _is_triple(item):
        item = dict(zip(_RELATION, item, strict=True))
    parts = Record(item, _RELATION, f'{record.place}, "relations"')
    names = [parts.name(field) for field in _RELATION]
    if not all(names):
        parts.fail(
            f'a relation lacks its "{list(_RELATION)[names.index("")]}"; '
            "give source, type and target"
        )
    return Relation(*names)
