"""Reading a corpus: which kind of dataset a path is, and which of its files hold the documents.

`READERS` lists every kind. All of them end in the same `Document`.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from graphrag.errors import InputError
from graphrag.hashing import hash_files, hash_value
from graphrag.io import graphs, limits
from graphrag.io.columns import Columns, Schema
from graphrag.io.document_rows import corpus_of, document_schema
from graphrag.io.files import ABOUT_THE_FOLDER, YAML_SUFFIXES, left_out, list_files, suffix_of
from graphrag.io.pages import page_folders
from graphrag.io.pages.page import KINDS
from graphrag.io.records import given_rows
from graphrag.io.tables import CONTAINERS, read_rows
from graphrag.model import Corpus, Document


class _Dataset:
    """A path, which is listed once at most, however many readers look at it."""

    def __init__(
        self, path: Path, without: Path | None = None, columns: Columns | None = None
    ) -> None:
        self.schema = document_schema(columns)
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
    has_columns: bool = False


READERS = (
    Reader(
        f"a table ({', '.join(CONTAINERS)})",
        lambda d: [d.path] if d.path.is_file() and suffix_of(d.path) in CONTAINERS else [],
        lambda d: _read_tables(d.path, [d.path], d.schema),
        has_columns=True,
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
        lambda d: _table_files(d.files),
        lambda d: _read_table_folder(d.path, d.files, d.schema),
        has_columns=True,
    ),
    Reader(
        "a folder of Markdown, text, reST, HTML, PDF or Word files",
        lambda d: page_folders.page_files(d.files),
        lambda d: page_folders.read_page_folder(d.files),
    ),
)


def read_documents(path: str | PathLike[str], columns: Columns | None = None) -> list[Document]:
    """The documents of a file or a folder.

    `columns` says which columns of a table hold a field, as in `{"text": "summary+steps"}`.
    Anything left out is logged as a warning, and a path that can't be read is an `InputError`.
    """
    documents, notes = read_corpus(Path(path), columns=columns)
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return documents


def read_corpus(path: Path, without: Path | None = None, columns: Columns | None = None) -> Corpus:
    """`without` is a file of the folder that is no document, such as that of the questions."""
    dataset = _Dataset(path, without, columns)
    reader = _choose(dataset)[0]
    if columns and not reader.has_columns:
        raise InputError(
            f"{path} is {reader.kind}, with no columns to name; drop --document-columns"
        )
    corpus = reader.read(dataset)
    if not corpus.documents:
        raise _no_documents(path, corpus.notes)
    return corpus


def documents_from(
    rows: Iterable[dict[str, Any] | Document], columns: Columns | None = None
) -> Corpus:
    """Documents from a program's own values. A dict has the fields of a row in a file."""
    return corpus_of(given_rows(rows, "documents"), document_schema(columns))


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


def _read_tables(path: Path, files: list[Path], schema: Schema) -> Corpus:
    """The rows of one file, or of a folder's shards."""
    rows = (row for f in files for row in read_rows(f, schema, limits.CORPUS_BYTES))
    return corpus_of(rows, schema, f"{path}{os.sep}" if path.is_dir() else f"{path}, ")


# A folder whose documents are the rows of tables: a BEIR set, or the shards of an export.

_MAIN_TABLES = [
    name + packed
    for packed in ("", ".gz")
    for name in ("corpus.jsonl", "documents.jsonl", "corpus.parquet")
]
_SHARD = re.compile(r"(?i)(^|/)(part|shard|chunk)[-_.]?\d|\d-of-\d")
_QUESTIONS = re.compile(r"(?i)(^|/)(queries|questions|qrels|qa|topics)([-_./]|$)(?!md$|html$|rst$)")
_SETTINGS = re.compile(
    r"(?i)(^|/)(_[^/]*|dataset_(infos?|dict)|state|manifest|metadata|schema|package(-lock)?"
    r"|[^/]*config|book)\.json$"
)


def _table_files(files: dict[str, Path]) -> list[Path]:
    """The tables that hold the folder's documents; none if its pages do."""
    if main := [files[name] for name in _MAIN_TABLES if name in files]:
        return main[:1]
    names = [n for n in files if not _QUESTIONS.search(n) and not ABOUT_THE_FOLDER.fullmatch(n)]
    pages = sum(suffix_of(name) in KINDS for name in names)
    tables = [
        name
        for name in names
        if suffix_of(name) in CONTAINERS
        and suffix_of(name) not in YAML_SUFFIXES
        and not _SETTINGS.search(name)
        and files[name].is_file()
    ]
    shards = [name for name in tables if _SHARD.search(name)]
    if pages > len(shards):
        return []
    # An empty shard has no header, and one table may have been saved in two formats.
    by_stem: dict[str, Path] = {}
    for name in shards if pages else tables:
        if files[name].stat().st_size:
            by_stem.setdefault(name.removesuffix(".gz").rpartition(".")[0], files[name])
    return list(by_stem.values())


def _read_table_folder(folder: Path, files: dict[str, Path], schema: Schema) -> Corpus:
    tables = _table_files(files)
    corpus, read = _read_tables(folder, tables, schema), set(tables)
    others = [name for name in files if files[name] not in read and not _QUESTIONS.search(name)]
    first = tables[0].relative_to(folder).as_posix()
    source = first if len(tables) == 1 else f"{len(tables):,} tables such as {first}"
    corpus.notes.extend(left_out(others, f"the documents are the rows of {source}"))
    return corpus
