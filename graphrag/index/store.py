"""Tables on disk: an index that the user saves, and the cache of indexes by content.

An index is one checksummed file of named arrays, which is memory-mapped when read. It holds
`MAGIC`, the XXH3-128 of all that follows it, the length of a JSON header in eight bytes, the
header, and then the arrays. Each part is padded to a multiple of 64 bytes.
"""

import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from importlib.metadata import version
from mmap import ACCESS_READ, mmap
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from graphrag.errors import InputError
from graphrag.hashing import hash_code, hash_value
from graphrag.index.corpus import Contents, Tables, build_tables
from graphrag.io.columns import Columns
from graphrag.io.documents import corpus_key, read_corpus
from graphrag.io.files import cache_folder
from graphrag.migrations import saved_index

FORMAT = 6
"""Raise it whenever the same documents would give other tables. `Contents` must stay readable."""
FILE_NAME = "graphloop.index"
KEPT_INDEXES = 8
_CACHED = "cached-"

Node = TypeVar("Node")


def save_tables(tables: Tables, folder: Path) -> None:
    """Write one file into the folder. It may replace an index, and nothing else."""
    path = folder / FILE_NAME
    try:
        if path.exists() and not is_array_file(path):
            raise InputError(f"{path} is not an index; move it, or save to another folder")
        _write(tables, folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot save the index there ({error.strerror})") from error


def open_tables(folder: Path) -> Tables:
    """Map a saved index, or rebuild it from its documents if other versions made it."""
    try:
        if not (folder / FILE_NAME).exists() and saved_index.is_first_format(folder):
            return build_tables(*saved_index.read_documents(folder))
        versions, arrays = read_arrays(folder / FILE_NAME)
        if versions == _versions():
            return _assemble(Tables, arrays)
        contents = _assemble(Contents, arrays, "contents.")
    except FileNotFoundError as error:
        raise InputError(f"{folder}: not a whole index; check the path, or build it") from error
    except (OSError, ValueError, LookupError, EOFError) as error:
        raise InputError(f"{folder}: not a whole index ({error}); build it again") from error
    return build_tables(contents.documents(), contents.notes.all())


def cached_tables(dataset: Path, columns: Columns | None = None) -> tuple[Tables, Path | None]:
    """The dataset's tables, and their folder in the cache if they could be stored there."""
    key = _key(dataset, columns)
    with suppress(InputError, OSError):
        folder = _cached_folder(key)
        tables = open_tables(folder)
        with suppress(OSError):
            os.utime(folder / FILE_NAME)
        return tables, folder
    return rebuilt_tables(dataset, columns, key)


def rebuilt_tables(
    dataset: Path, columns: Columns | None = None, key: str | None = None
) -> tuple[Tables, Path | None]:
    """As `cached_tables`, but whatever the cache holds."""
    key = key or _key(dataset, columns)
    tables = build_tables(*read_corpus(dataset, columns=columns))
    if _key(dataset, columns) != key:
        raise InputError(f"{dataset} changed while it was being read; run the command again")
    try:
        folder = _cached_folder(key)
        _write(tables, folder)
    except OSError:  # a full or read-only disk costs only time
        return tables, None
    _evict(folder.parent)
    return tables, folder


def _cached_folder(key: str) -> Path:
    return cache_folder("indexes") / f"{_CACHED}{key}"


def _evict(cache: Path) -> None:
    """Delete the least recently used indexes, and their folders if they hold nothing else."""
    with suppress(OSError):  # another process is doing the same
        files = filter(is_array_file, cache.glob(f"{_CACHED}{'[0-9a-f]' * 16}/{FILE_NAME}"))
        for unused in sorted(files, key=os.path.getmtime)[:-KEPT_INDEXES]:
            unused.unlink()
            with suppress(OSError):
                unused.parent.rmdir()


def _write(tables: Tables, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_arrays(folder / FILE_NAME, _versions(), dict(_arrays(tables)))


def _key(dataset: Path, columns: Columns | None) -> str:
    return hash_value(
        [
            corpus_key(dataset, columns),
            _versions(),
            hash_code("text", "index", "io", "model.py", "arrays.py"),
        ]
    )


@cache
def _versions() -> dict[str, str]:
    """What the tables depend on. A question must be analysed as the documents were."""
    return {
        "format": str(FORMAT),
        "PyStemmer": version("PyStemmer"),
        "unicode": unicodedata.unidata_version,
    }


def _arrays(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field, value in node._asdict().items():
        if isinstance(value, tuple):
            yield from _arrays(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


def _assemble(kind: Callable[..., Node], arrays: Mapping[str, Any], prefix: str = "") -> Node:
    return kind(
        *(
            _assemble(hint, arrays, f"{prefix}{field}.")
            if hasattr(hint, "_fields")
            else arrays[prefix + field]
            for field, hint in get_type_hints(kind).items()
        )
    )


MAGIC = b"graphloop index\n"
_CHECKSUM_BYTES, _LENGTH_BYTES, _ALIGNMENT = 16, 8, 64
_HEADER_START = len(MAGIC) + _CHECKSUM_BYTES + _LENGTH_BYTES


class _Header(msgspec.Struct):
    versions: dict[str, str]
    arrays: dict[str, tuple[str | list[tuple[str, str]], int]]
    """The type and the length of each."""


def is_array_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write_arrays(path: Path, versions: dict[str, str], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Replace the file in one step, so that a reader sees the old one or the new one, whole."""
    scratch, checksum = path.with_name(f"{path.name}.{token_hex(8)}.part"), xxh3_128()
    try:
        with scratch.open("xb") as file:
            file.write(MAGIC + bytes(_CHECKSUM_BYTES))
            for part in _parts(versions, arrays):
                checksum.update(part)
                file.write(part)
            file.seek(len(MAGIC))
            file.write(checksum.digest())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _parts(versions: dict[str, str], arrays: Mapping[str, NDArray[Any]]) -> Iterator[Any]:
    types = {
        name: (array.dtype.descr if array.dtype.names else array.dtype.str, len(array))
        for name, array in arrays.items()
    }
    header = msgspec.json.encode({"versions": versions, "arrays": types})
    yield len(header).to_bytes(_LENGTH_BYTES, "little") + header
    yield bytes(_padding(_HEADER_START + len(header)))
    for array in arrays.values():
        yield np.ascontiguousarray(array).view(np.uint8).data
        yield bytes(_padding(array.nbytes))


def read_arrays(path: Path) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """The versions and the arrays. Raises `ValueError` if any byte is not as it was written."""
    with path.open("rb") as file:
        magic, checksum = file.read(len(MAGIC)), file.read(_CHECKSUM_BYTES)
        if magic != MAGIC or file_digest(file, xxh3_128).digest() != checksum:
            raise ValueError("its checksum does not match")
        mapped = mmap(file.fileno(), 0, access=ACCESS_READ)
    at = _HEADER_START + int.from_bytes(
        mapped[_HEADER_START - _LENGTH_BYTES : _HEADER_START], "little"
    )
    header = msgspec.json.decode(mapped[_HEADER_START:at], type=_Header)
    arrays = {}
    for name, (kind, length) in header.arrays.items():
        at += _padding(at)
        arrays[name] = np.frombuffer(mapped, np.dtype(kind), length, at)
        at += arrays[name].nbytes
    return header.versions, arrays


def _padding(size: int) -> int:
    return -size % _ALIGNMENT
