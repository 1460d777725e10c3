"""Labelled sets: any folder of folders with documents.jsonl and queries.jsonl."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from graphrag import Document, Query, read_documents, read_queries


class Set(NamedTuple):
    name: str
    documents: list[Document]
    queries: list[Query]


def read_sets(folder: Path) -> list[Set]:
    homes = sorted(path.parent for path in folder.glob("*/queries.jsonl"))
    if not homes:
        raise SystemExit(f"{folder} has no folder with a queries.jsonl")
    return [Set(h.name, read_documents(h), read_queries(h / "queries.jsonl")) for h in homes]


def without_titles(given: Set) -> Set:
    return given._replace(documents=[replace(d, title="") for d in given.documents])


def in_lower_case(given: Set) -> Set:
    return Set(
        given.name,
        [replace(d, title=d.title.lower(), text=d.text.lower()) for d in given.documents],
        [replace(q, query=q.query.lower()) for q in given.queries],
    )
