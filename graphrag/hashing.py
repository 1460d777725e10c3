"""Content hashes of files, folders and the library's own code."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

_LIBRARY = Path(__file__).parent
_CODE_SUFFIXES = ".py", ".json", ".html", ".css", ".js"
_BLOCK_BYTES = 2**18
_GIT_SNIFF_BYTES = 8000


def hash_files(root: Path, files: Iterable[Path]) -> str:
    """A hash of the files' contents and of their names below `root`."""
    total = xxh3_128()
    for name, path in sorted((path.relative_to(root).as_posix(), path) for path in files):
        total.update(name.encode(errors="surrogateescape"))
        total.update(_digest(path))
    return total.hexdigest()


def _digest(path: Path) -> bytes:
    """CRLF counts as LF in a text file, which to git is one with no zero byte near its start."""
    digest = xxh3_128()
    with path.open("rb") as file:
        block = file.read(_BLOCK_BYTES)
        is_text = b"\0" not in block[:_GIT_SNIFF_BYTES]
        while block:
            if block.endswith(b"\r"):
                block += file.read(1)
            digest.update(block.replace(b"\r\n", b"\n") if is_text and b"\r" in block else block)
            block = file.read(_BLOCK_BYTES)
    return digest.digest()


def hash_code(*parts: str) -> str:
    """A hash of some of the library's packages and modules."""
    return hash_files(_LIBRARY, code_files(*parts))


def code_files(*parts: str) -> set[Path]:
    """Each part is a glob pattern below the library's folder."""
    places = [place for part in parts for place in _LIBRARY.glob(part)]
    files = (file for place in places for file in (place.rglob("*") if place.is_dir() else [place]))
    return {file for file in files if file.suffix in _CODE_SUFFIXES}


def hash_value(value: object) -> str:
    """A short hash of anything that JSON can hold, whatever the order of its keys."""
    return xxh3_128_hexdigest(msgspec.json.encode(value, order="sorted"))[:16]
