"""An experiment's documents, which are read, hashed and indexed only when something needs that."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.hashing import hash_value
from graphrag.io.documents import corpus_files, corpus_hash, documents_from, read_corpus
from graphrag.io.files import suffix_of
from graphrag.io.tables import CONTAINERS
from graphrag.model import Document

if TYPE_CHECKING:
    from graphrag.search.index import Index

Documents = str | PathLike[str] | Iterable[Document | dict[str, Any]]


def counts_as_document(questions: Path, dataset: Path) -> bool:
    """Whether the folder's documents would include this file, and so a hit for every question."""
    if not (dataset.is_dir() and questions.is_file()):
        return False
    if not questions.resolve().is_relative_to(dataset.resolve()):
        return False
    files = corpus_files(dataset)
    holds_both = len(files) == 1 and suffix_of(questions) in CONTAINERS  # as HotpotQA's files do
    return not holds_both and any(map(questions.samefile, files))


class Collection:
    is_searched = True
    """Whether a graph profile will search it. If none will, the compiled search is not loaded."""

    def __init__(
        self, source: Documents, saved_index: Path | None = None, questions: Path | None = None
    ) -> None:
        """`saved_index` is an index of these very documents. `questions` is not one of them."""
        self._saved_index, self._without = saved_index, None
        self._source: Path | list[Document]
        if isinstance(source, (str, PathLike)):
            self._source = Path(source)
            if questions and counts_as_document(questions, self._source):
                self._without = questions.absolute()
        else:
            self._source = documents_from(source).documents

    def __reduce__(self) -> tuple[type[Collection], tuple[Documents, None, Path | None]]:
        """Another process reads the files itself, and needs no index."""
        source = self._source
        return Collection, (
            source.absolute() if isinstance(source, Path) else source,
            None,
            self._without,
        )

    @cached_property
    def documents(self) -> list[Document]:
        """In the order of their file."""
        source = self._source
        return read_corpus(source, self._without).documents if isinstance(source, Path) else source

    @cached_property
    def fingerprint(self) -> str:
        source = self._source
        return corpus_hash(source)[:16] if isinstance(source, Path) else hash_value(source)

    @cached_property
    def index(self) -> Index:
        from graphrag.index.store import cached_tables
        from graphrag.index.tables import build_tables
        from graphrag.search.index import Index

        source = self._source
        if self._saved_index:
            return Index.open(self._saved_index)
        if not isinstance(source, Path):
            return Index.build(source)
        if self._without:
            return Index(build_tables(*read_corpus(source, self._without)))
        return Index.from_dataset(source) if self.is_searched else Index(*cached_tables(source))

    def holds(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that are its documents'."""
        wanted = list(ids)
        numbers = self.index.tables.find(wanted).tolist()
        return {id_ for id_, number in zip(wanted, numbers, strict=True) if number >= 0}
