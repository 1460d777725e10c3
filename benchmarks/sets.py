"""Labelled sets: any folder of folders with documents.jsonl and queries.jsonl."""

import random
import re
from collections import Counter
from itertools import islice, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from graphrag import Document, Query, read_documents, read_queries
from graphrag.hashing import hash_value
from graphrag.text.languages import ENGLISH, detect
from graphrag.text.passages import PASSAGE_CHARACTERS

WORD = re.compile(r"([^\W\d_]+)")
RARE = 4  # a word in fewer documents than this


class Set(NamedTuple):
    name: str
    documents: list[Document]
    queries: list[Query]
    language: str
    is_multi_hop: bool
    """Whether every query needs from two to four short documents."""

    @property
    def is_english(self) -> bool:
        return self.language == ENGLISH


def read_sets(folder: Path) -> list[Set]:
    """Those whose queries name their relevant documents."""
    files = sorted(folder.glob("*/queries.jsonl"))
    homes = [path.parent for path in files if b'"relevant"' in path.read_bytes()]
    if not homes:
        raise SystemExit(f"{folder} has no folder with a queries.jsonl")
    return list(map(_read_set, homes))


def _read_set(home: Path) -> Set:
    """The queries are in the order of their hashes, so that the first few are a fair sample."""
    documents = read_documents(home / "documents.jsonl")
    queries = sorted(read_queries(home / "queries.jsonl"), key=lambda q: hash_value(q.query))
    [(language, _)] = Counter(detect(d.text) for d in documents[:100]).most_common(1)
    is_short = median(len(document.text) for document in documents) < PASSAGE_CHARACTERS
    is_multi_hop = is_short and all(2 <= len(query.relevant) <= 4 for query in queries)
    return Set(home.name, documents, queries, language, is_multi_hop)


def union(folders: list[Path]) -> tuple[list[Document], list[Query]]:
    documents = {d.id: d for folder in folders for d in read_documents(folder)}
    queries = [query for folder in folders for query in read_queries(folder / "queries.jsonl")]
    return list(documents.values()), queries


def sample(given: Set, most: int) -> Set:
    return given._replace(queries=given.queries[:most])


def with_typos(given: Set, count: int = 2) -> Set:
    """In each query, `count` words of five letters or more lose, gain, change or swap a letter."""
    draw = random.Random(0)

    def mistype(word: str) -> str:
        at, letter = draw.randrange(1, len(word) - 1), draw.choice(word.lower())
        head, tail = word[:at], word[at + 1 :]
        swapped = head + tail[0] + word[at] + tail[1:]
        wrong = [head + tail, head + letter + word[at:], head + letter + tail, swapped]
        return draw.choice([typo for typo in wrong if typo != word])

    def spoil(text: str) -> str:
        parts = re.split(r"([^\W\d_]{5,})", text)
        for at in draw.sample(range(1, len(parts), 2), min(count, len(parts) // 2)):
            parts[at] = mistype(parts[at])
        return "".join(parts)

    return given._replace(queries=[replace(q, query=spoil(q.query)) for q in given.queries])


def without_titles(given: Set) -> Set:
    return given._replace(documents=[replace(d, title="") for d in given.documents])


def in_lower_case(given: Set) -> Set:
    return given._replace(
        documents=[replace(d, title=d.title.lower(), text=d.text.lower()) for d in given.documents],
        queries=[replace(q, query=q.query.lower()) for q in given.queries],
    )


def enlarged(documents: list[Document], size: int) -> list[Document]:
    """The documents and copies of them, in each of which the rare words have another ending.

    So common words keep their share of the text, and the vocabulary grows, as in a larger corpus.
    """
    split = [[WORD.split(d.title), WORD.split(d.text)] for d in documents]
    counts = Counter(word for title, text in split for word in {*title[1::2], *text[1::2]})
    templates = [
        [
            "".join(f"{part}\0" if 0 < counts[part] < RARE else part for part in parts)
            for parts in fields
        ]
        for fields in split
    ]
    copies = (
        Document(f"{ending}-{d.id}", title.replace("\0", ending), text.replace("\0", ending))
        for ending in map("".join, product("bcdfghjklmnpqrtvwxz", repeat=3))
        for d, (title, text) in zip(documents, templates, strict=True)
    )
    return [*documents, *islice(copies, max(size - len(documents), 0))]
