"""A file's bytes, text or lines, whether or not it is gzipped."""

import gzip
import os
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from io import BytesIO
from itertools import accumulate, islice
from pathlib import Path, PurePath
from typing import IO, Any
from unicodedata import normalize
from zipfile import ZipFile

from platformdirs import user_cache_path

from graphrag.errors import InputError, counted, some
from graphrag.io import limits


def cache_folder(kind: str) -> Path:
    """A folder under `GRAPHLOOP_CACHE`, or under the user's cache. It is safe to delete."""
    folder = Path(os.environ.get("GRAPHLOOP_CACHE") or user_cache_path("graphloop")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


ABOUT_THE_FOLDER = re.compile(
    r"(?i)(readme|licen[cs]e|notice|changelog|contributing|citation|dataset[-_]?card)[^/]*"
)
# Git seldom holds these, so no note mentions them: it would differ in a fresh clone.
_NEVER_READ = re.compile(
    r"(?is)(\.|~\$).*|.*\.(env|dvc)|thumbs\.db|desktop\.ini"
    r"|node_modules|site-packages|__pycache__|__MACOSX|_build|_site"
)
_NEVER_ENTERED = {  # a folder that holds one is a virtual environment, or a report of ours
    "pyvenv.cfg",
    "conda-meta",
    ".graphloop-files.json",
}


def list_files(folder: Path) -> dict[str, Path]:
    """Each file by its path below the folder, in order. Links are followed, to each folder once."""
    files = {}
    root = folder.resolve()
    seen = set(root.parents)
    waiting = deque([("", folder)])
    while waiting:
        prefix, home = waiting.popleft()
        if (real := home.resolve()) in seen:
            continue
        seen.add(real)
        entries = _entries(home)
        if prefix and any(entry.name in _NEVER_ENTERED for entry in entries):
            continue
        for entry in entries:
            name, path = prefix + normalize("NFC", entry.name), home / entry.name
            is_link = entry.is_symlink()
            target = os.path.basename(os.path.realpath(path)) if is_link else ""  # noqa: PTH119
            if _NEVER_READ.fullmatch(entry.name) or _NEVER_READ.fullmatch(target):
                continue
            if not (path.is_dir() if is_link else entry.is_dir()):
                files[name] = path
            elif is_link:  # last, so that a folder goes by its own name where it has one here
                waiting.append((f"{name}/", path))
            else:
                waiting.appendleft((f"{name}/", path))
    return dict(sorted(files.items(), key=lambda item: item[0].split("/")))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(
            f"{folder} can't be listed ({error.strerror}); check its rights"
        ) from error


def left_out(names: Iterable[str], why: str) -> list[str]:
    """A note that counts files by their kind, if there are any."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[suffix_of(name)].append(name)
    groups = sorted(by_suffix.items(), key=lambda item: -len(item[1]))
    kinds = (
        some(group, 1) if len(group) == 1 or not suffix else f"{len(group):,} {suffix}"
        for suffix, group in groups
    )
    total = counted(sum(map(len, by_suffix.values())), "file")
    return [f"left out {total} ({some(kinds)}): {why}"] if groups else []


JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@lru_cache(maxsize=2**16)
def suffix_of(path: PurePath | str) -> str:
    """In lower case, and looking through `.gz`."""
    name = path if isinstance(path, str) else path.name
    stem, _, suffix = name.lower().removesuffix(".gz").rpartition("/")[2].rpartition(".")
    return f".{suffix}" if stem else ""


def check_size(path: Path, most_bytes: int) -> None:
    """As `limits.check_file`, and for what a gzipped file unpacks to as well."""
    limits.check_file(path, most_bytes)
    if not _is_gzipped(path):
        return
    size = lines = objects = 0
    has_objects = suffix_of(path) in JSON_SUFFIXES
    for block in _blocks(path):
        size, lines = size + len(block), lines + _line_ends(block)
        objects += block.count(b"{") + block.count(b"[") if has_objects else 0
        limits.check_unpacked(path, size, most_bytes)
        limits.check_rows(path, max(lines, objects))


def has_more_lines(path: Path, most: int) -> bool:
    """Tell it from the bytes, which is a hundred times as quick as reading the rows."""
    return any(lines > most for lines in accumulate(map(_line_ends, _blocks(path))))


def _blocks(path: Path) -> Iterator[bytes]:
    with _opened(path, "rb") as file:
        yield from iter(partial(file.read, limits.MIB), b"")


def _line_ends(block: bytes) -> int:
    return max(block.count(b"\n"), block.count(b"\r"))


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
    most = limits.LINE_CHARACTERS
    with _opened(path, "rt") as file:
        for number, line in enumerate(iter(partial(file.readline, most + 1), ""), 1):
            if len(line) > most:
                raise InputError(
                    f"{path}, line {number}: over the limit of {most:,} characters; split it"
                )
            yield line


def first_lines(path: Path, count: int) -> list[str]:
    """The first lines that are not blank, stripped. One past the limit comes in pieces."""
    with _opened(path, "rt") as file:
        lines = iter(partial(file.readline, limits.LINE_CHARACTERS), "")
        return list(islice(filter(None, map(str.strip, lines)), count))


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
