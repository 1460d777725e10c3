"""A file's bytes, text or lines, whether or not it is gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO, Any
from zipfile import ZipFile

from graphrag.errors import InputError
from graphrag.formats import limits

_GZIP_RATIO = 1032  # the most by which deflate can shrink anything


@lru_cache(maxsize=2**16)
def suffix_of(path: PurePath | str) -> str:
    """In lower case, and looking through `.gz`."""
    name = path if isinstance(path, str) else path.name
    stem, _, suffix = name.lower().removesuffix(".gz").rpartition("/")[2].rpartition(".")
    return f".{suffix}" if stem else ""


def check_size(path: Path, most_bytes: int) -> None:
    """As `limits.check_file`, and for what a gzipped file unpacks to as well."""
    limits.check_file(path, most_bytes)
    if _is_gzipped(path) and path.stat().st_size * _GZIP_RATIO > most_bytes:
        with _opened(path, "rb") as file:
            limits.check_unpacked(path, file.seek(most_bytes + 1), most_bytes)


def read_bytes(path: Path) -> bytes:
    with _opened(path, "rb") as file:
        return file.read()


def read_zip(path: Path, most_bytes: int) -> BytesIO:
    """An Office file, which is a zip archive, if what it unpacks to is within the limit."""
    check_size(path, most_bytes)
    data = BytesIO(read_bytes(path))
    size = sum(member.file_size for member in ZipFile(data).infolist())
    limits.check_unpacked(path, size, most_bytes)
    data.seek(0)
    return data


def read_lines(path: Path) -> Iterator[str]:
    """Every kind of line end becomes `\\n`."""
    with _opened(path, "rt") as file:
        yield from file


def read_text(path: Path, most_bytes: int) -> str:
    check_size(path, most_bytes)
    with _opened(path, "rt") as file:
        return file.read()


def _is_gzipped(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[IO[Any]]:
    opener: Any = gzip.open if _is_gzipped(path) else open
    try:
        with opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None) as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it has the byte {error.object[error.start]:#x}); "
            "save it as UTF-8"
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file; fetch or pack it again") from error
