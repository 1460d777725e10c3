"""Matching the ids in users' labels and results to the documents of the corpus."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io.qrels import unescape
from graphrag.io.records import content_id, quoted_title
from graphrag.model import Query
from graphrag.profiles.collection import Collection

CHUNK_MARK = "#"


class DocumentFinder(dict[str, str]):
    """Maps an id that a retriever gave to the document that it counts as.

    `page.md#2` counts as `page.md` if the corpus or the labels know the page and not the chunk.
    """

    def __init__(self, queries: Sequence[Query], collection: Collection | None) -> None:
        self._labelled = {id_ for query in queries for id_ in query.relevant}
        self._collection = collection

    def __missing__(self, id_: str) -> str:
        document = id_
        while CHUNK_MARK in document and not self.knows(document):
            document = document.rpartition(CHUNK_MARK)[0]
        self[id_] = document if document != id_ and self.knows(document) else id_
        return self[id_]

    def knows(self, id_: str) -> bool:
        return id_ in self._known

    def first_known(self, names: Sequence[str]) -> str:
        """Of the names that a framework's hit has, the first that is a document's id or path."""
        for name in names:
            steps = name.replace("\\", "/").split("/")
            for ending in name, *("/".join(steps[at:]) for at in range(len(steps))):
                if self.knows(self[ending]):
                    return ending
        return names[0]

    @cached_property
    def _known(self) -> set[str]:
        return self._labelled.union(self._collection.ids if self._collection else ())


def resolve_labels(queries: Sequence[Query], collection: Collection | None) -> list[Query]:
    """The queries with their labels in the corpus's own ids, as far as it has them."""
    if collection is None:
        return list(queries)
    named = {id_ for query in queries for id_ in query.relevant}
    absent = named - collection.holds(named)
    escaped = collection.holds(map(unescape, absent))
    found = {id_: unescape(id_) for id_ in absent if unescape(id_) in escaped}
    found |= _by_content(collection, absent - found.keys())
    found |= _by_stem(collection, absent - found.keys())
    return [relabelled(query, found) for query in queries] if found else list(queries)


def relabelled(query: Query, names: Mapping[str, str]) -> Query:
    """With these other names for the documents that its labels name."""
    groups = (tuple(names.get(id_, id_) for id_ in ids) for ids in query.alternatives)
    return replace(
        query,
        relevant={names.get(id_, id_): grade for id_, grade in query.relevant.items()},
        alternatives=tuple(dict.fromkeys(groups)),
    )


def unknown_labels(
    queries: Sequence[Query], collection: Collection | None, retrieved: set[str]
) -> dict[str, list[str]]:
    """For each query, the relevant ids that neither the corpus nor any run has.

    Labels that match nothing at all would let any run pass, so they are an error.
    """
    named = {id_ for query in queries for id_ in query.relevant}
    known = named & retrieved | (collection.holds(named - retrieved) if collection else set())
    if named and not known and (collection or retrieved):
        ids = collection.ids if collection else sorted(retrieved)
        where = "the corpus" if collection else "any run"
        cause = mismatch("the labels", sorted(named), ids) or (
            f'they have ids like "{min(named)}"{example_of(ids)}; give labels for these documents'
        )
        raise InputError(f"no label names a document of {where}: {cause}")
    unknown = {
        query.label: [
            id_ for id_, grade in query.relevant.items() if grade > 0 and id_ not in known
        ]
        for query in queries
    }
    return {label: ids for label, ids in unknown.items() if ids and collection}


def own_documents(queries: Sequence[Query], collection: Collection) -> dict[int, str]:
    """The queries, by position, that are in the corpus under their own label and text."""
    namesakes = collection.holds(query.label for query in queries)

    def is_itself(query: Query) -> bool:
        document = collection.index.document(query.label)
        texts = document.text, f"{document.title} {document.text}", document.text or document.title
        return query.query.split() in map(str.split, texts)

    return {
        at: query.label
        for at, query in enumerate(queries)
        if query.label in namesakes and query.relevant.get(query.label, 0) <= 0 and is_itself(query)
    }


def mismatch(source: str, names: list[str], ids: list[str]) -> str | None:
    """The reason why none of the names is among the ids, if one shows. `source` gave the names."""

    def without_zeros(id_: str) -> str:
        return id_.lstrip("0")

    def without_chunk(id_: str) -> str:
        return id_.partition(CHUNK_MARK)[0]

    def bare_name(id_: str) -> str:
        return posixpath.splitext(posixpath.basename(id_.replace("\\", "/")))[0]

    causes: dict[str, Callable[[str], str]] = {
        "they differ in letter case; write them alike": str.casefold,
        "they differ in leading zeros, which a spreadsheet drops": without_zeros,
        "one names a chunk and the other its document; label the documents": without_chunk,
        "they differ in folder or suffix; write them alike": bare_name,
    }
    for cause, simplify in causes.items():
        simplified = {simplify(id_): id_ for id_ in ids}
        for name in names:
            if id_ := simplified.get(simplify(name)):
                return f'{source} have "{name}" where it has "{id_}", so {cause}'
    return None


def example_of(ids: list[str]) -> str:
    return f', and it has ids like "{ids[0]}"' if ids else ""


def _by_stem(collection: Collection, names: set[str]) -> dict[str, str]:
    """A label that lacks only a page's suffix names that page, if just one fits."""
    pages = defaultdict(list)
    for id_ in collection.ids if names else []:
        stem, suffix = posixpath.splitext(id_)
        if stem in names and suffix[1:].isalpha():
            pages[stem].append(id_)
    return {stem: ids[0] for stem, ids in pages.items() if len(ids) == 1}


def _by_content(collection: Collection, references: set[str]) -> dict[str, str]:
    """Question files that quote their evidence name it by `content_id`: a title and a text."""
    wanted = {id_: title for id_ in references if (title := quoted_title(id_)) is not None}
    holders = defaultdict(list)
    for document in collection.documents if wanted else []:
        holders[document.title].append(document)
    found = {}
    for reference, title in wanted.items():
        documents = holders[title]
        if len(documents) > 1 or not title:
            documents = [d for d in documents if content_id(title, d.text) == reference]
        if documents:
            found[reference] = min(document.id for document in documents)
    return found
