"""Tables on disk: one `.npy` file for each array, memory-mapped when opened."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from graphrag.cache import cache_folder
from graphrag.errors import InputError
from graphrag.formats.documents import corpus_hash, read_corpus
from graphrag.hashing import hash_code, hash_value
from graphrag.index.tables import Tables, build_tables

KEPT_INDEXES = 8
_STAMP = "built-by.txt"


def save_tables(tables: Tables, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _STAMP).unlink(missing_ok=True)
    for name, array in _arrays(tables):
        path = folder / f"{name}.npy"
        path.unlink(missing_ok=True)  # an open index keeps the old file
        np.save(path, array)
    (folder / _STAMP).write_bytes(_builder().encode())


def open_tables(folder: Path) -> Tables:
    try:
        if (folder / _STAMP).read_bytes() != _builder().encode():
            raise InputError(f"{folder}: another version built this index; build it again")
        tables: Tables = _load(Tables, folder)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder}: not a whole index ({error}); build it again") from error
    return tables


def cached_tables(dataset: Path) -> tuple[Tables, Path]:
    """The dataset's tables and their folder, which is named by the content and by the code."""
    key = _key(dataset)
    folder = cache_folder("indexes") / key
    with suppress(InputError):
        tables = open_tables(folder)
        os.utime(folder)
        return tables, folder

    tables = build_tables(*read_corpus(dataset))
    if _key(dataset) != key:
        raise InputError(f"{dataset} changed while it was being read; run the command again")
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        save_tables(tables, Path(scratch, key))
        with suppress(OSError):  # another process got there first, with the same bytes
            Path(scratch, key).rename(folder)
    for unused in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-KEPT_INDEXES]:
        shutil.rmtree(unused, ignore_errors=True)
    return tables, folder


def _key(dataset: Path) -> str:
    return hash_value([corpus_hash(dataset), _builder(), hash_code("formats", "model.py")])


def _builder() -> str:
    return hash_value([hash_code("index"), version("PyStemmer")])


def _arrays(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field, value in node._asdict().items():
        if isinstance(value, tuple):
            yield from _arrays(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


def _load(kind: Any, folder: Path, prefix: str = "") -> Any:
    return kind(
        *(
            _load(hint, folder, f"{prefix}{field}.")
            if hasattr(hint, "_fields")
            else np.asarray(np.load(folder / f"{prefix}{field}.npy", mmap_mode="r"))
            for field, hint in get_type_hints(kind).items()
        )
    )
