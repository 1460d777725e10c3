"""Matching the ids in users' labels and results to the documents of the corpus."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io.qrels import unescape
from graphrag.io.quotes import find_quotes
from graphrag.io.records import content_id, quoted_title
from graphrag.model import Query
from graphrag.profiles.collection import Collection
from graphrag.profiles.protocol import Ranking

CHUNK_MARK = "#"


class PageFinder(dict[str, str]):
    """Maps an id that a retriever gave to the one that it counts as.

    `page.md#2` counts as `page.md` if the corpus or the labels know the page and not the chunk.
    """

    def __init__(self, queries: Sequence[Query], in_corpus: Callable[[str], bool]) -> None:
        self._labelled = {id_ for query in queries for id_ in query.relevant}
        self._in_corpus = in_corpus

    def __missing__(self, id_: str) -> str:
        page = id_
        while CHUNK_MARK in page and not self.knows(page):
            page = page.rpartition(CHUNK_MARK)[0]
        self[id_] = page if page != id_ and self.knows(page) else id_
        return self[id_]

    def knows(self, id_: str) -> bool:
        return id_ in self._labelled or self._in_corpus(id_)

    def roll_up(self, hits: Iterable[tuple[str, float]], depth: int) -> Ranking:
        """Each page once, at the rank of its best chunk."""
        pages: dict[str, float] = {}
        for id_, score in hits:
            pages.setdefault(self[id_], score)
            if len(pages) == depth:
                break
        return list(pages.items())


def resolve_labels(queries: Sequence[Query], collection: Collection | None) -> list[Query]:
    """The queries with their labels in the corpus's own ids, as far as it has them."""
    if collection is None:
        return list(queries)
    named = {id_ for query in queries for id_ in query.relevant}
    absent = named - collection.holds(named)
    escaped = collection.holds(map(unescape, absent))
    found = {id_: unescape(id_) for id_ in absent if unescape(id_) in escaped}
    found |= _by_content(collection, absent - found.keys())
    quotes = {id_: text for q in queries for id_, text in q.quotes.items() if id_ in absent}
    holders = find_quotes(quotes, collection.documents) if quotes else {}
    holders |= {id_: [own] for id_, own in found.items()}
    if not holders and not quotes:
        return list(queries)
    return [_relabelled(query, holders) for query in queries]


def unknown_labels(
    queries: Sequence[Query], collection: Collection | None, retrieved: set[str]
) -> dict[str, list[str]]:
    """For each query, the relevant ids that neither the corpus nor any run has.

    Labels that match nothing at all would let any run pass, so they are an error.
    """
    named = {id_ for query in queries for id_ in query.relevant}
    known = named & retrieved | (collection.holds(named - retrieved) if collection else set())
    if named and not known and (collection or retrieved):
        ids = collection.index.tables.ids.all() if collection else sorted(retrieved)
        where = "the corpus" if collection else "any run"
        raise InputError(f"no label names a document of {where}: {_mismatch(sorted(named), ids)}")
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


def _relabelled(query: Query, holders: dict[str, list[str]]) -> Query:
    """Where several documents hold one quote, any one of them will do."""

    def own(id_: str) -> list[str]:
        return holders.get(id_, [id_])

    groups = [[new for id_ in ids for new in own(id_)] for ids in query.alternatives]
    groups += [own(id_) for id_ in query.relevant if len(own(id_)) > 1]
    return replace(
        query,
        relevant={new: grade for id_, grade in query.relevant.items() for new in own(id_)},
        alternatives=tuple(dict.fromkeys(map(tuple, groups))),
        quotes={},
    )


def _mismatch(labels: list[str], ids: list[str]) -> str:
    """The likely reason why no label is among the ids."""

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
        for label in labels:
            if id_ := simplified.get(simplify(label)):
                return f'the labels have "{label}" where it has "{id_}", so {cause}'
    example = f', and it has ids like "{ids[0]}"' if ids else ""
    return f'they have ids like "{labels[0]}"{example}; give labels for these documents'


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
