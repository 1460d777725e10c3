"""An experiment's documents, which are read, hashed and indexed only when something needs that."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.formats.documents import corpus_hash, documents_from, read_corpus
from graphrag.hashing import hash_value
from graphrag.model import Document

if TYPE_CHECKING:
    from graphrag.retrieval.search import Index

Documents = str | PathLike[str] | Iterable[Document | dict[str, Any]]


class Collection:
    def __init__(self, source: Documents, saved_index: Path | None = None) -> None:
        """`saved_index` is the folder of an index of these very documents."""
        self._saved_index = saved_index
        self._source: Path | list[Document] = (
            Path(source)
            if isinstance(source, (str, PathLike))
            else documents_from(source).documents
        )

    def __reduce__(self) -> tuple[type[Collection], tuple[Documents]]:
        """Another process reads the files itself, and needs no index."""
        source = self._source
        return Collection, (source.absolute() if isinstance(source, Path) else source,)

    @cached_property
    def documents(self) -> list[Document]:
        """In the order of their file."""
        source = self._source
        return read_corpus(source).documents if isinstance(source, Path) else source

    @cached_property
    def fingerprint(self) -> str:
        source = self._source
        return corpus_hash(source)[:16] if isinstance(source, Path) else hash_value(source)

    @cached_property
    def index(self) -> Index:
        from graphrag.retrieval.search import Index

        if self._saved_index:
            return Index.open(self._saved_index)
        source = self._source
        return Index.from_dataset(source) if isinstance(source, Path) else Index.build(source)

    def holds(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that are its documents'."""
        wanted = list(ids)
        numbers = self.index.tables.find(wanted).tolist()
        return {id_ for id_, number in zip(wanted, numbers, strict=True) if number >= 0}
