"""Everything that is known about a corpus, as arrays, and the order in which it is worked out."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from graphrag.arrays import Ints, Records, Strings, offsets, row_offsets
from graphrag.errors import InputError
from graphrag.index.batches import batch_ranges, read_batch
from graphrag.index.copies import find_copies, sketch
from graphrag.index.dictionary import Dictionary, build_dictionary
from graphrag.index.entities import page_kinds
from graphrag.index.graph import Graph, build_graph
from graphrag.index.postings import Postings, build_postings, count_batches, length_norm
from graphrag.index.topics import Topics, build_topics
from graphrag.model import Document, Relation
from graphrag.parallel import in_threads
from graphrag.text.languages import settle
from graphrag.text.passages import Outline, find_sections, split_document
from graphrag.text.words import Words


class _Details(msgspec.Struct, omit_defaults=True):
    entities: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    links: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    anchor_texts: tuple[str, ...] = ()


_read_details = msgspec.json.Decoder(_Details).decode
_write_json = msgspec.json.Encoder(order="sorted").encode


class Contents(NamedTuple):
    ids: Strings
    titles: Strings
    owners: Ints
    """The document of each passage, in ascending order. Each has at least one."""
    texts: Strings
    """The text of each passage."""
    metadata: Strings
    """A JSON object for each document."""
    details: Strings
    """Another, with its remaining fields."""
    notes: Strings
    """What the reader had to say about the corpus."""

    @classmethod
    def of(
        cls, documents: Sequence[Document], owners: Ints, texts: list[str], notes: Sequence[str]
    ) -> "Contents":
        details = (
            _Details(d.entities, d.relations, d.links, d.aliases, d.anchor_texts) for d in documents
        )
        return cls(
            Strings.of([document.id for document in documents]),
            Strings.of([document.title for document in documents]),
            owners,
            Strings.of(texts),
            Strings.of_bytes(list(map(_metadata_json, documents))),
            Strings.of_bytes(list(map(_write_json, details))),
            Strings.of(notes),
        )

    def documents(self, numbers: Ints | None = None) -> list[Document]:
        numbers = np.arange(self.ids.size) if numbers is None else numbers
        rows: Iterable[tuple[Any, ...]] = zip(
            self.ids.take(numbers),
            self.titles.take(numbers),
            self.texts.join(*self.passage_ranges(numbers)),
            self.metadata_of(numbers),
            map(_read_details, self.details.take(numbers)),
            strict=True,
        )
        return [
            Document(id_, title, text, metadata=metadata, **msgspec.structs.asdict(details))
            for id_, title, text, metadata, details in rows
        ]

    def metadata_of(self, numbers: Ints) -> list[dict[str, Any]]:
        return msgspec.json.decode(f"[{','.join(self.metadata.take(numbers))}]")

    def passage_ranges(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Each document's first passage, and the one after its last."""
        numbers = numbers.astype(self.owners.dtype)
        return self.owners.searchsorted(numbers), self.owners.searchsorted(numbers, side="right")


def _metadata_json(document: Document) -> bytes:
    try:
        return _write_json(document.metadata)
    except (TypeError, ValueError) as error:
        raise InputError(
            f'document "{document.id}": its metadata cannot be stored ({error}); '
            "use strings, numbers, lists and dicts"
        ) from error


PASSAGE = np.dtype(
    [
        ("document", "i4"),
        ("first", "i4"),  # its document's passages
        ("stop", "i4"),
        ("start", "i4"),  # in its document's text, in characters
        ("end", "i4"),
        ("copies", "i4"),  # its document's group of copies, or -1
        ("document_norm", "f4"),  # BM25's length norm for its whole document
        ("title_length", "i4"),  # distinct terms
        ("kind", "i2"),  # of page, by `page_kinds`
        ("is_empty", "i2"),  # whether its document has no text beyond its title
    ]
)


class Tables(NamedTuple):
    """Documents are numbered in order of id, so the order that they came in leaves no mark."""

    contents: Contents
    passages: Records
    sentence_starts: Ints
    """For each passage in turn, where each segment of its text starts, in characters."""
    first_sentences: Ints
    """Where each passage's rows of `sentence_starts` start."""
    outline: Outline
    languages: Strings
    language_sizes: Ints
    """The number of passages in each language."""
    postings: Postings
    dictionary: Dictionary
    graph: Graph
    topics: Topics
    copy_groups: Ints
    """The number of documents in each group of copies."""

    @property
    def ids(self) -> Strings:
        return self.contents.ids

    @property
    def titles(self) -> Strings:
        return self.contents.titles

    @property
    def owners(self) -> Ints:
        return self.contents.owners

    @property
    def texts(self) -> Strings:
        return self.contents.texts

    @property
    def notes(self) -> Strings:
        return self.contents.notes

    def find(self, ids: Sequence[str]) -> Ints:
        """The number of each id's document, or -1."""
        read, size = self.ids.reader(), self.ids.size
        if len(ids) * size.bit_length() > size:  # sooner read them all than bisect for each
            numbers = dict(zip(self.ids.take(np.arange(size)), range(size), strict=True))
        else:
            places = {bisect_left(range(size), id_, key=read) for id_ in ids} - {size}
            numbers = {read(at): at for at in places}
        return np.array([numbers.get(id_, -1) for id_ in ids], np.int64)

    def passage_texts(self, numbers: Ints | None = None) -> list[str]:
        """Each passage under its title, as a model should read it."""
        numbers = np.arange(len(self.owners)) if numbers is None else numbers
        titles, texts = (
            self.titles.take(self.owners[numbers]),
            self.texts.join(numbers, numbers + 1),
        )
        return [f"{title}\n{text}" for title, text in zip(titles, texts, strict=True)]


def build_tables(documents: Iterable[Document], notes: Sequence[str] = ()) -> Tables:
    ordered = sorted(documents, key=attrgetter("id"))
    for before, after in pairwise(document.id for document in ordered):
        if before == after:
            raise InputError(f"two documents have the id {after!r}; give each its own")
    sections = [find_sections(document.text) for document in ordered]
    parts = [list(split_document(*pair)) for pair in zip(ordered, sections, strict=True)]
    fields = [fields for own in parts for _, fields in own]
    owners = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    passages = np.zeros(len(owners), PASSAGE)
    bounds = row_offsets(owners, len(parts))
    passages["document"] = owners
    passages["first"], passages["stop"] = bounds[owners], bounds[owners + 1]
    passages["start"] = [start for own in parts for start, _ in own]
    passages["end"] = passages["start"] + [len(own.text) for own in fields]
    passages["is_empty"] = np.array(list(map(_is_empty, ordered)), bool)[owners]
    passages["kind"] = np.array(page_kinds(ordered), np.int16)[owners]
    outline, texts = Outline.of(sections), [own.text for own in fields]
    del parts, sections

    words = Words()
    batches = list(in_threads(partial(read_batch, fields, words), batch_ranges(fields), "Reading"))
    readable = [own.text or own.title for own in fields]
    del fields
    sketches = np.concatenate(list(in_threads(sketch, batches)))
    copies = find_copies(sketches, owners, [document.title for document in ordered])
    passages["copies"] = copies[owners]
    graph = build_graph(ordered, passages, batches, words)
    sentence_starts = np.concatenate([batch.sentence_starts for batch in batches])
    first_sentences = offsets(np.concatenate([batch.sentence_counts for batch in batches]))
    languages, spoken = settle([code for batch in batches for code in batch.languages], readable)
    passage_languages = np.array(spoken, np.int64)

    counted = count_batches(batches, words, languages, passage_languages)
    lengths = np.concatenate([counts.lengths for counts in counted])
    passages["document_norm"] = length_norm(np.bincount(owners, lengths))[owners]
    passages["title_length"] = np.concatenate([counts.title_lengths for counts in counted])
    found = [counts.words for counts in counted]
    postings = build_postings(counted, owners)
    del sketches
    with ThreadPoolExecutor(
        1
    ) as aside:  # the SVD runs mostly without the GIL, and the rest with it
        topics = aside.submit(build_topics, postings, owners)
        dictionary = build_dictionary(found, words, postings.terms)
        del found, words  # a large corpus needs their memory for what follows
        contents = Contents.of(ordered, owners, texts, notes)
    return Tables(
        contents=contents,
        passages=passages,
        sentence_starts=sentence_starts,
        first_sentences=first_sentences,
        outline=outline,
        languages=Strings.of(languages),
        language_sizes=np.bincount(passage_languages, minlength=len(languages)),
        postings=postings,
        dictionary=dictionary,
        graph=graph,
        topics=topics.result(),
        copy_groups=np.bincount(copies[copies >= 0]),
    )


def _is_empty(document: Document) -> bool:
    return document.text.strip("#=- \t\r\n") in ("", document.title)
