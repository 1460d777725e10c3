"""Named arrays in one checksummed file, which is memory-mapped when read.

The file holds `MAGIC`, the XXH3-128 of all that follows it, the length of a JSON header in eight
bytes, the header, and then the arrays. Each part is padded to a multiple of 64 bytes.
"""

from collections.abc import Iterator, Mapping
from hashlib import file_digest
from mmap import ACCESS_READ, mmap
from pathlib import Path
from secrets import token_hex
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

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
