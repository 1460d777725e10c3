"""Reading a corpus. `READERS` lists every kind; all of them end in the same `Document`."""

import logging
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from graphrag.errors import InputError
from graphrag.formats import graph_folders, limits, markdown, tabular
from graphrag.formats.given import given_rows
from graphrag.formats.rows import CONTAINERS
from graphrag.hashing import hash_files
from graphrag.model import Corpus, Document


class Reader(NamedTuple):
    kind: str
    files: Callable[[Path], list[Path]]
    """The files that it would read at a path; none if the path is not of its kind."""
    read: Callable[[Path], Corpus]


def _single_file(path: Path) -> list[Path]:
    return [path] if path.is_file() and path.suffix.lower() in CONTAINERS else []


def _set_files(folder: Path) -> list[Path]:
    files = (folder / name for name in ("corpus.jsonl", "documents.jsonl", "corpus.parquet"))
    return [file for file in files if file.is_file()][:1]


READERS = (
    Reader(f"a file ({', '.join(CONTAINERS)})", _single_file, tabular.read_table),
    Reader(
        "Microsoft GraphRAG output", graph_folders.microsoft_files, graph_folders.read_microsoft
    ),
    Reader(
        "a LightRAG or nano-graphrag folder",
        graph_folders.lightrag_files,
        graph_folders.read_lightrag,
    ),
    Reader("a BEIR folder", _set_files, lambda folder: tabular.read_table(*_set_files(folder))),
    Reader("a folder of Markdown or text", markdown.text_files, markdown.read_folder),
)


def read_documents(path: str | PathLike[str]) -> list[Document]:
    """The documents of a file or a folder. Anything left out is logged as a warning."""
    documents, notes = read_corpus(Path(path))
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return documents


def read_corpus(path: Path) -> Corpus:
    corpus = _choose(path)[0].read(path)
    if not corpus.documents:
        raise InputError(f"{path} holds no documents; check that it is the right one")
    return corpus


def documents_from(rows: Iterable[dict[str, Any] | Document]) -> Corpus:
    """Documents from a program's own values. A dict has the fields of a row in a file."""
    return tabular.collect(given_rows(rows, "documents"))


def corpus_files(path: Path) -> list[Path]:
    """Exactly the files that `read_corpus` reads."""
    return _choose(path)[1]


def corpus_hash(path: Path) -> str:
    """Changes whenever what `read_corpus` reads does, and not when the corpus is moved."""
    return hash_files(path if path.is_dir() else path.parent, corpus_files(path))


def _choose(path: Path) -> tuple[Reader, list[Path]]:
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    for reader in READERS:
        if files := reader.files(path):
            if sum(file.stat().st_size for file in files) > limits.CORPUS_BYTES:
                raise InputError(
                    f"{path} is over the limit of {limits.CORPUS_BYTES // limits.MIB:,} MiB; "
                    "split it"
                )
            return reader, files
    raise InputError(f"{path} is not a dataset; give {', '.join(r.kind for r in READERS)}")
