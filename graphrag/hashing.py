"""Content hashes of files, folders and the library's own code."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

_LIBRARY = Path(__file__).parent


def hash_files(root: Path, files: Iterable[Path]) -> str:
    """A hash of the files' contents and of their names below `root`."""
    total = xxh3_128()
    for name, path in sorted((path.relative_to(root).as_posix(), path) for path in files):
        with path.open("rb") as file:
            total.update(name.encode(errors="surrogateescape"))
            total.update(hashlib.file_digest(file, xxh3_128).digest())
    return total.hexdigest()


def hash_code(*parts: str) -> str:
    """A hash of some of the library's packages and modules; of all of it by default."""
    places = [_LIBRARY / part for part in parts] or [_LIBRARY]
    files = [file for place in places for file in (place.rglob("*") if place.is_dir() else [place])]
    return hash_files(_LIBRARY, (f for f in files if _is_code(f)))


def _is_code(file: Path) -> bool:
    # A wheel also carries the workspace template, which a checkout has elsewhere.
    return (
        file.suffix in {".py", ".json", ".html", ".css", ".js"}
        and "template" not in file.relative_to(_LIBRARY).parts
    )


def hash_value(value: object) -> str:
    """A short hash of anything that JSON can hold, whatever the order of its keys."""
    return xxh3_128_hexdigest(msgspec.json.encode(value, order="sorted"))[:16]
