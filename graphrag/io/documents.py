"""Reading a corpus. `READERS` lists every kind; all of them end in the same `Document`."""

import logging
from collections.abc import Callable, Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from graphrag.errors import InputError
from graphrag.hashing import hash_files, hash_value
from graphrag.io import graphs, limits, table_folders, tabular
from graphrag.io.columns import Columns
from graphrag.io.files import list_files, suffix_of
from graphrag.io.pages import page_folders
from graphrag.io.records import given_rows
from graphrag.io.tables import CONTAINERS
from graphrag.model import Corpus, Document


class _Dataset:
    """A path, which is listed once at most, however many readers look at it."""

    def __init__(
        self, path: Path, without: Path | None = None, columns: Columns | None = None
    ) -> None:
        self.schema = tabular.document_schema(columns)
        self.path, self._without = path, without

    @cached_property
    def files(self) -> dict[str, Path]:
        files = list_files(self.path) if self.path.is_dir() else {}
        if (unwanted := self._without) is None:
            return files
        return {n: file for n, file in files.items() if not _is_same_file(file, unwanted)}


def _is_same_file(file: Path, other: Path) -> bool:
    return file.exists() and file.samefile(other)  # a link may lead nowhere


class Reader(NamedTuple):
    kind: str
    files: Callable[[_Dataset], list[Path]]
    """The files that it would read; none if the dataset is not of its kind."""
    read: Callable[[_Dataset], Corpus]


READERS = (
    Reader(
        f"a table ({', '.join(CONTAINERS)})",
        lambda d: [d.path] if d.path.is_file() and suffix_of(d.path) in CONTAINERS else [],
        lambda d: tabular.read_tables(d.path, [d.path], d.schema),
    ),
    Reader(
        "Microsoft GraphRAG output",
        lambda d: graphs.microsoft_files(d.path),
        lambda d: graphs.read_microsoft(d.path),
    ),
    Reader(
        "a LightRAG or nano-graphrag folder",
        lambda d: graphs.lightrag_files(d.path),
        lambda d: graphs.read_lightrag(d.path),
    ),
    Reader(
        "a folder of tables",
        lambda d: table_folders.table_files(d.files),
        lambda d: table_folders.read_table_folder(d.path, d.files, d.schema),
    ),
    Reader(
        "a folder of Markdown, text, reST, HTML, PDF or Word files",
        lambda d: page_folders.page_files(d.files),
        lambda d: page_folders.read_page_folder(d.files),
    ),
)


def read_documents(path: str | PathLike[str], columns: Columns | None = None) -> list[Document]:
    """The documents of a file or a folder. Anything left out is logged as a warning."""
    documents, notes = read_corpus(Path(path), columns=columns)
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return documents


def read_corpus(path: Path, without: Path | None = None, columns: Columns | None = None) -> Corpus:
    """`without` is a file of the folder that is no document, such as that of the questions."""
    dataset = _Dataset(path, without, columns)
    corpus = _choose(dataset)[0].read(dataset)
    if not corpus.documents:
        raise _no_documents(path, corpus.notes)
    return corpus


def documents_from(
    rows: Iterable[dict[str, Any] | Document], columns: Columns | None = None
) -> Corpus:
    """Documents from a program's own values. A dict has the fields of a row in a file."""
    return tabular.collect(given_rows(rows, "documents"), tabular.document_schema(columns))


def corpus_files(path: Path) -> list[Path]:
    """Exactly the files that `read_corpus` reads."""
    return _choose(_Dataset(path))[1]


def corpus_hash(path: Path, columns: Columns | None = None) -> str:
    """Changes whenever what `read_corpus` reads does, and not when the corpus is moved."""
    return _hash(_Dataset(path, columns=columns))


def corpus_key(path: Path, columns: Columns | None = None) -> str:
    """As `corpus_hash`, but it also changes with the files that the notes count as left out."""
    dataset = _Dataset(path, columns=columns)
    return hash_value([_hash(dataset), list(map(ascii, dataset.files))])


def _hash(dataset: _Dataset) -> str:
    path = dataset.path
    files = hash_files(path if path.is_dir() else path.parent, _choose(dataset)[1])
    return hash_value([files, dataset.schema.columns]) if dataset.schema.columns else files


def _choose(dataset: _Dataset) -> tuple[Reader, list[Path]]:
    path = dataset.path
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    for reader in READERS:
        if files := reader.files(dataset):
            if sum(file.stat().st_size for file in files) > limits.CORPUS_BYTES:
                raise InputError(
                    f"{path} is over the limit of {limits.CORPUS_BYTES // limits.MIB:,} MiB; "
                    "split it"
                )
            return reader, files
    if page_folders.has_pages(dataset.files):
        raise _no_documents(path, page_folders.read_page_folder(dataset.files).notes)
    raise InputError(f"{path} is not a dataset; give {', '.join(r.kind for r in READERS)}")


def _no_documents(path: Path, notes: list[str]) -> InputError:
    why = "; ".join(notes) or "check that it is the right one"
    return InputError(f"{path} holds no documents; {why}")
