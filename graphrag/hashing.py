"""Content hashes of files, folders and the library's own code."""

import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

_LIBRARY = Path(__file__).parent
_CODE_SUFFIXES = ".py", ".json", ".html", ".css", ".js"
_BLOCK_BYTES = 2**18
_GIT_SNIFF_BYTES = 8000
_CLOCK_TICK_SECONDS = 2
"""The coarsest step of a file system's times. Two writes within it may leave the same time."""
_digests: dict[tuple[object, ...], bytes] = {}


def hash_files(root: Path, files: Iterable[Path]) -> str:
    """A hash of the files' contents and of their names below `root`."""
    total = xxh3_128()
    for name, path in sorted((path.relative_to(root).as_posix(), path) for path in files):
        total.update(name.encode(errors="surrogateescape"))
        total.update(_digest(path))
    return total.hexdigest()


def _digest(path: Path) -> bytes:
    """A file that has lain unchanged is read once, though each point of a grid may name it."""
    stat = path.stat()
    if time.time() - max(stat.st_mtime, stat.st_ctime) < _CLOCK_TICK_SECONDS:
        return _read_digest(path)
    state = path.absolute(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    if state not in _digests:
        _digests[state] = _read_digest(path)
    return _digests[state]


def _read_digest(path: Path) -> bytes:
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
    """A hash of some of the library's code. Each part is a glob pattern below its folder."""
    places = [place for part in parts for place in _LIBRARY.glob(part)]
    files = (file for place in places for file in (place.rglob("*") if place.is_dir() else [place]))
    return hash_files(_LIBRARY, {file for file in files if file.suffix in _CODE_SUFFIXES})


def hash_value(value: object) -> str:
    """A short hash of anything that JSON can hold, whatever the order of its keys."""
    return xxh3_128_hexdigest(msgspec.json.encode(value, order="sorted"))[:16]
