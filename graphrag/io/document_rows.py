"""Documents from rows: our own, BEIR's, AutoRAG's, HippoRAG's and LangChain's."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Columns, Schema, listed
from graphrag.io.files import Literal
from graphrag.io.records import (
    Joined,
    Record,
    Rows,
    content_id,
    field_key,
    known_names,
    metadata_of,
    typed,
)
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
_LETTER = re.compile(r"[^\W\d_]")
_NOT_WORDS = re.compile(  # an address, a time, a boolean, or a list of numbers
    r"(?i)\w+://\S*|\d{4}-\d\d-\d\dT\S*|true|false|\[[-+\d\s.,e]*\]"
)
_SAMPLE_DOCUMENTS = 100
_PROSE_SPACES = 4
_TITLE_LINE = 300  # characters; in OpenIE's results, a passage's first line is its title
_RELATION = {
    "source": ("source", "subject", "head"),
    "type": ("type", "relation", "predicate"),
    "target": ("target", "object", "tail"),
}


def document_schema(columns: Columns | None) -> Schema:
    return Schema(_FIELDS, "text", "--document-columns", columns, is_optional=True)


def corpus_of(rows: Rows, schema: Schema, prefix: str = "") -> Corpus:
    """A document for each row. Notes give a row's place without `prefix`."""
    documents: dict[str, Document] = {}
    unnamed: list[Document] = []
    malformed: list[str] = []
    repeats = 0
    rows, searched = _text_columns(rows, schema)
    for place, row in rows:
        if isinstance(row, Document):
            document = row if _is_plain(row) else typed(row, place)
        else:
            document = _document(
                schema.record(_named_fields(row), place), schema, searched, malformed
            )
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
    notes += _text_notes(documents.values(), schema, searched)
    if malformed:
        first = malformed[0].removeprefix(prefix)
        notes.append(f"left out {len(malformed)} malformed triples, the first in {first}")
    return Corpus(list(documents.values()), notes)


def _text_columns(rows: Rows, schema: Schema) -> tuple[Rows, list[Any] | None]:
    """The same rows, and the columns with words in them besides the id and the title.

    In place of the columns it gives None if one is named as the text, or if none has words.
    """
    head = list(islice(rows, 1))
    first = _named_fields(head[0][1]) if head else None
    if not schema.is_optional or not isinstance(first, dict) or schema.has_needed(first):
        return chain(head, rows), None
    table = [*head, *rows]
    has_words: dict[Any, bool] = {}
    for _, row in table:
        for name, cell in row.items() if isinstance(row, dict) else ():
            has_words[name] = has_words.get(name) or _has_words(cell)
    keys = set(map(field_key, has_words))
    title = next((name for name in schema.headings["title"] if name in keys), None)
    others = {title, *schema.fields["id"], *_GRAPH, *_named_keys(schema), ""}
    searched = [name for name in has_words if has_words[name] and field_key(name) not in others]
    is_only_in_some = schema.has_needed(has_words)  # which is an error in the others
    return iter(table), searched if (searched or title) and not is_only_in_some else None


def _text_notes(
    documents: Iterable[Document], schema: Schema, searched: list[Any] | None
) -> list[str]:
    """Unless the user named the text, say which columns became it, or which with prose did not."""
    remedy = f"{schema.option} text=NAME+NAME says which to search"
    if searched:
        return [f"no column is named text, so these are searched: {listed(searched)}; {remedy}"]
    sample = list(islice(documents, _SAMPLE_DOCUMENTS))
    fields = (field for document in sample for field in document.metadata.items())
    wordy = Counter(n for n, v in fields if isinstance(v, str) and v.count(" ") >= _PROSE_SPACES)
    unsearched = [name for name, count in wordy.items() if 2 * count > len(sample)]
    if "text" in schema.columns or not unsearched:
        return []
    return [f"these columns hold sentences, and are not searched: {listed(unsearched)}; {remedy}"]


def _has_words(cell: Any) -> bool:
    if isinstance(cell, list):
        return any(isinstance(item, str) and _has_words(item) for item in cell)
    is_text = isinstance(cell, str) and not isinstance(cell, Literal)
    return is_text and bool(_LETTER.search(cell)) and not _NOT_WORDS.fullmatch(cell.strip())


def _named_keys(schema: Schema) -> set[str]:
    return {field_key(part) for column in schema.columns.values() for part in column.split("+")}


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


def _document(
    record: Record, schema: Schema, searched: list[Any] | None, malformed: list[str]
) -> Document:
    """`searched` are the columns that make up the text of a table that names none."""
    if searched is None and not record.has("text"):
        raise schema.missing(record.place, record.written)
    id_, title = record.name("id"), record.name("title")
    if not id_ and record.has("id"):
        schema.check_columns(record.place)
        record.fail('"id" is empty; fill it in')
    text = _text(record, schema, searched)
    if record.values.keys() <= _PLAIN and not schema.columns:
        return Document(id_, title, text)

    # Every other field is metadata, unless it only repeats the text under another of its names.
    read = {record.filled("id"), record.filled("title") if title else None, record.filled("text")}
    copies = {n for n in _FIELDS["text"] if n in record.values and text in str(record.values[n])}
    metadata = metadata_of(record.unread(read | copies | _GRAPH | _named_keys(schema)))
    if not title and isinstance(metadata.get("title"), (str, int)):
        title = record.as_name(metadata.pop("title"), "title")
    if record.values.keys().isdisjoint(_GRAPH) and not any(map(schema.columns.get, _GRAPH_FIELDS)):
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


def _text(record: Record, schema: Schema, searched: list[Any] | None) -> str:
    """A column that was chosen as text may also hold a list of texts, such as steps."""
    if searched is not None:
        cells = [record.written.get(name) for name in searched]
    elif "text" in schema.columns:
        given = record.get("text")
        cells = list(given) if isinstance(given, Joined) else [given]
    else:
        return record.text("text", limits.DOCUMENT_CHARACTERS)
    if len(cells) != 1 or isinstance(cells[0], list):
        cells = [Joined(cells)]
    return record.as_text(cells[0], "text", limits.DOCUMENT_CHARACTERS)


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
