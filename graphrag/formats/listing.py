"""The files below a folder, bar those that are nobody's documents."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from graphrag.errors import InputError
from graphrag.formats.streams import suffix_of
from graphrag.phrasing import counted, some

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
