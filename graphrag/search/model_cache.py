"""A model's results on disk, by the content of its input. A broken cache only costs time."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from xxhash import xxh3_64_digest, xxh3_128_digest

from graphrag.arrays import Floats
from graphrag.io.files import cache_folder
from graphrag.io.records import whole_characters
from graphrag.parallel import with_progress

Input = TypeVar("Input", str, tuple[str, str])

_SAVE_EVERY = 128  # inputs, so that an interrupted run keeps most of its work
_LOCK_SECONDS = 60
_OUT_OF_REACH = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "PERM", "FULL", "IOERR")
"""SQLite's errors that are no fault of the file's content."""
_SCHEMA = """CREATE TABLE IF NOT EXISTS results
    (key BLOB PRIMARY KEY, rows INTEGER, data BLOB, checksum BLOB)"""


class ModelCache:
    """One SQLite file, which threads and processes may share. It holds no text."""

    def __init__(self, name: str) -> None:
        """`name` must change with anything but the input that decides a result."""
        self._name = name
        self._has_warned = False

    def results(
        self,
        inputs: Sequence[Input],
        compute: Callable[[list[Input]], Sequence[Floats]],
        label: str,
    ) -> list[Floats]:
        """A float32 matrix for each input. `compute` gets only those that were not seen before."""
        inputs = [_well_formed(item) for item in inputs]
        keys = [_key(item) for item in inputs]
        known = self._read(keys)
        distinct = dict(zip(keys, inputs, strict=True))
        new = [(key, item) for key, item in distinct.items() if key not in known]

        def computed() -> Iterator[tuple[bytes, Floats]]:
            for at in range(0, len(new), _SAVE_EVERY):
                part = dict(new[at : at + _SAVE_EVERY])
                fresh = dict(zip(part, compute(list(part.values())), strict=True))
                self._write(fresh)
                yield from fresh.items()

        known.update(with_progress(computed(), len(new), label))
        return [known[key] for key in keys]

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, Floats]:
        known = {}
        select = "SELECT rows, data, checksum FROM results WHERE key = ?"
        with self._surviving_failure(), closing(self._connect()) as store:
            store.execute("BEGIN")  # one lock for all the look-ups
            for key in keys:
                for rows, data, checksum in store.execute(select, [key]):
                    if isinstance(data, bytes) and checksum == _checksum(key, rows, data):
                        known[key] = np.frombuffer(data, np.float32).reshape(rows, -1)
        return known

    def _write(self, results: dict[bytes, Floats]) -> None:
        entries = [(key, len(matrix), matrix.tobytes()) for key, matrix in results.items()]
        with self._surviving_failure(), closing(self._connect()) as store, store:
            store.executemany(
                "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
                [(*entry, _checksum(*entry)) for entry in entries],
            )

    def _connect(self) -> sqlite3.Connection:
        store = sqlite3.connect(self._path(), timeout=_LOCK_SECONDS)
        store.execute(_SCHEMA)
        return store

    def _path(self) -> Path:
        return cache_folder("models") / f"{self._name}.sqlite"

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        """Start a damaged file afresh, and do without one that can't be read or written."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if not isinstance(error, OSError) and not code.startswith(_OUT_OF_REACH):
                with suppress(OSError):
                    self._path().unlink()
            elif not self._has_warned:
                self._has_warned = True
                logging.getLogger(__name__).warning(
                    "The model's results are not being cached (%s); "
                    "set GRAPHLOOP_CACHE to a folder that can be written.",
                    error,
                )


def _well_formed(item: Input) -> Input:
    """A command line can hold a lone surrogate, which no tokenizer takes."""
    if isinstance(item, str):
        return whole_characters(item)
    return whole_characters(item[0]), whole_characters(item[1])


def _key(item: str | tuple[str, str]) -> bytes:
    """The texts are joined by a byte that UTF-8 never uses."""
    texts = [item] if isinstance(item, str) else item
    return xxh3_128_digest(b"\xff".join(text.encode() for text in texts))


def _checksum(key: bytes, rows: int, data: bytes) -> bytes:
    """SQLite notices damage to its own structure, but not to a value."""
    return xxh3_64_digest(key + str(rows).encode() + data)
