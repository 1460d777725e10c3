"""An experiment's documents, which are read, hashed and indexed only when something needs that."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io.columns import Columns
from graphrag.io.documents import corpus_files, corpus_hash, documents_from, read_corpus
from graphrag.io.files import suffix_of
from graphrag.io.tables import CONTAINERS
from graphrag.model import Document, Query

if TYPE_CHECKING:
    import polars as pl

    from graphrag.arrays import Bools, Ints
    from graphrag.search.filters import Filters
    from graphrag.search.index import Index
    from graphrag.text.spans import Locator

_HASH_LENGTH = 8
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
        self,
        source: Documents,
        saved_index: Path | None = None,
        questions: Path | None = None,
        columns: Columns | None = None,
    ) -> None:
        """`saved_index` is an index of these very documents. `questions` is not one of them."""
        self._saved_index, self._without, self._columns = saved_index, None, columns
        self._locators: dict[str, Locator] = {}
        self._source: Path | list[Document]
        if isinstance(source, (str, PathLike)):
            self._source = Path(source)
            if questions and counts_as_document(questions, self._source):
                self._without = questions.absolute()
        else:
            self._source = documents_from(source, columns).documents

    def __reduce__(self) -> tuple[type[Collection], tuple[object, ...]]:
        """Another process reads the files itself, and needs no index."""
        source = self._source
        return Collection, (
            source.absolute() if isinstance(source, Path) else source,
            None,
            self._without,
            self._columns,
        )

    @cached_property
    def documents(self) -> list[Document]:
        """In the order of their file."""
        source = self._source
        if not isinstance(source, Path):
            return source
        return read_corpus(source, self._without, self._columns).documents

    @cached_property
    def fingerprint(self) -> str:
        source = self._source
        if not isinstance(source, Path):
            return hash_value(source)
        return corpus_hash(source, self._columns)[:16]

    @cached_property
    def index(self) -> Index:
        from graphrag.index.corpus import build_tables
        from graphrag.index.store import cached_tables
        from graphrag.search.index import Index

        source = self._source
        if self._saved_index:
            return Index.open(self._saved_index)
        if not isinstance(source, Path):
            return Index.build(source)
        if self._without:
            return Index(build_tables(*read_corpus(source, self._without, self._columns)))
        if self.is_searched:
            return Index.from_dataset(source, self._columns)
        return Index(*cached_tables(source, self._columns))

    def holds(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that are its documents'."""
        wanted = list(ids)
        numbers = self.index.tables.find(wanted).tolist()
        return {id_ for id_, number in zip(wanted, numbers, strict=True) if number >= 0}

    @cached_property
    def ids(self) -> list[str]:
        """In ascending order, as the index numbers them."""
        return self.index.tables.ids.all()

    def locator(self, id_: str) -> Locator:
        """What finds a chunk or a quote in this document."""
        from graphrag.text.spans import Locator

        if id_ not in self._locators:
            self._locators[id_] = Locator(self.index.document(id_).text)
        return self._locators[id_]

    def content_hashes(self, ids: Iterable[str]) -> dict[str, str]:
        """A hash of the title and text of each of these that it holds, in order of id."""
        numbers = self.index.tables.find(sorted(set(ids)))
        documents = self.index.tables.contents.documents(numbers[numbers >= 0])
        return {d.id: hash_value([d.title, d.text])[:_HASH_LENGTH] for d in documents}

    def passage_spans(self, passages: Ints) -> pl.DataFrame:
        """The `document`, `start` and `end` of each of these passages of the index."""
        import numpy as np
        import polars as pl

        tables = self.index.tables
        is_wanted = np.bincount(passages, minlength=len(tables.owners)) > 0
        wanted = np.flatnonzero(is_wanted)
        starts = tables.passages["start"][wanted].astype(np.int64)
        ids = pl.Series(tables.ids.take(tables.owners[wanted]), dtype=pl.String)
        spans = {"document": ids, "start": starts, "end": self._ends(wanted)}
        return pl.DataFrame(spans)[(np.cumsum(is_wanted) - 1)[passages]]

    def lengths(self, numbers: Ints) -> Ints:
        """Of the texts of the documents with these numbers, in characters."""
        return self._ends(self.index.tables.contents.passage_ranges(numbers)[1] - 1)

    def check_filter(self, query: Query) -> None:
        """Refuse a `where` that can't be applied to these documents."""
        try:
            self._filters.allowed(query.where)
        except InputError as error:
            raise InputError(f"query {query.label}, {error}") from error

    def meets_filter(self, query: Query, numbers: Ints) -> Bools:
        """Whether each of the documents with these numbers meets the query's `where`."""
        self.check_filter(query)
        first_passages, _ = self.index.tables.contents.passage_ranges(numbers)
        return self._filters.allowed(query.where)[first_passages]

    @cached_property
    def _filters(self) -> Filters:
        from graphrag.search.filters import Filters

        return Filters(self.index.tables)

    def _ends(self, passages: Ints) -> Ints:
        import numpy as np

        tables = self.index.tables
        lengths = map(len, tables.texts.join(passages, passages + 1))
        return tables.passages["start"][passages] + np.fromiter(lengths, np.int64, len(passages))
