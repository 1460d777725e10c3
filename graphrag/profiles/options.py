"""The values in a profile: which of them may be shown, and the files and folders that they name.

Nothing here guesses whether a value is a secret. What may be shown follows from where the user
keeps the profile.
"""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from graphrag.hashing import hash_files

MASK = "•••"
_LONGEST_VALUE = 200  # characters
_SHORTEST_CONCEALED = 4  # characters; shorter values would match all over a message
_PART_OF_A_VALUE = re.compile(r"[\w%+-]{6,}")  # such as the password in a URL
_private_values: set[str] = set()
"""Those of the private profiles that this process has read."""


class Visibility(Enum):
    PUBLIC = auto()
    """Its file is in a git repository. Every value is shown."""
    UNKNOWN = auto()
    """It comes from Python, or from no repository. Text among its fixed options is not shown."""
    PRIVATE = auto()
    """git ignores its file. No value is shown."""


def visibility_of(file: Path) -> Visibility:
    """Of a link, the stricter of its own and its target's."""
    places = {file.parent.resolve() / file.name, file.resolve()}
    return max(map(_visibility_in_git, places), key=lambda visibility: visibility.value)


def _visibility_in_git(file: Path) -> Visibility:
    command = "git", "check-ignore", "--quiet", "--", f"./{file.name}"
    try:
        status = subprocess.run(command, cwd=file.parent, capture_output=True).returncode
    except OSError:  # git is not installed
        return Visibility.UNKNOWN
    return {0: Visibility.PRIVATE, 1: Visibility.PUBLIC}.get(status, Visibility.UNKNOWN)


def shown_settings(
    point: Mapping[str, Any], profile: Mapping[str, Any], visibility: Visibility
) -> dict[str, str]:
    """The settings of one of a profile's points, flat and as text, as `{"options.k1": "1.2"}`."""
    settings = _flat({key: value for key, value in point.items() if key != "tuned"})
    if visibility is Visibility.PRIVATE:
        # Below an option's name, and among relations and labels, keys are the user's text too.
        return {re.sub(r"^(options\.[^.]*|[^.]*).*", r"\1", name): MASK for name in settings}
    shown = {name: _clipped(_spelled(value)) for name, value in settings.items()}
    if visibility is Visibility.UNKNOWN:
        for name, value in _flat({"options": profile.get("options")}).items():
            if settings.get(name) is value and any(_texts(value)):
                shown[name] = MASK
    return shown


def keep_out_of_messages(profile: Mapping[str, Any]) -> None:
    """Have `concealed` mask the options of this private profile from now on."""
    for text in _texts([profile.get("options"), profile.get("grid")], with_numbers=True):
        _private_values.update([text, repr(text)[1:-1], *_PART_OF_A_VALUE.findall(text)])


def concealed(message: str) -> str:
    """The message without private profiles' values, which a user's exception may well quote."""
    for value in sorted(_private_values, key=lambda value: (-len(value), value)):
        if len(value) >= _SHORTEST_CONCEALED:
            message = message.replace(value, MASK)
    return message


def _flat(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= _flat(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _texts(value: Any, with_numbers: bool = False) -> Iterator[str]:
    """The text in a value, at any depth of its lists and dicts."""
    if isinstance(value, (list, tuple, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item, with_numbers)
    elif isinstance(value, (str, PathLike)) or (with_numbers and type(value) in (int, float)):
        yield str(value)


def _spelled(value: Any) -> str:
    """An object is given by its name or type, since its repr may hold an address or a key."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if isinstance(value, (str, PathLike)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return ", ".join(map(_spelled, value[:_LONGEST_VALUE]))
    return str(getattr(value, "__name__", type(value).__name__))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


_NO_CONTENT = re.compile(r"(?i)(.*\.)?(lock|lck|pid)|.*-shm|\.git|__pycache__")
"""The names of what changes when a store is merely opened, and of git's and Python's folders."""
_PIPELINE_OUTPUTS = "data/build", "data/iterations", "metrics", "reports"


def hash_named_paths(options: Mapping[str, Any], profile: str | None) -> list[str]:
    """A hash of each file or folder that an option names, beside the profile or in this folder.

    `profile` is the path of the profile's file. A profile with no file stores no results, so it
    has nothing to watch.
    """
    folders = dict.fromkeys([Path(profile).parent, Path()]) if profile else {}
    # Text such as "." or "/" is a separator far more often than a path.
    names = [os.path.expanduser(text) for text in _texts(options) if text.strip("./\\")]  # noqa: PTH111
    hashes = []
    for path in (folder / name for name in names for folder in folders):
        # Unlike Path's methods, these take text that is too long to be a path.
        if os.path.isfile(path):  # noqa: PTH113
            recent_writes = Path(f"{path}-wal")  # where SQLite keeps them for a while
            hashes.append(hash_files(path.parent, filter(_has_content, [path, recent_writes])))
        elif os.path.isdir(path) and not Path.cwd().is_relative_to(path.resolve()):  # noqa: PTH112
            unwatched = {Path(output).resolve() for output in _PIPELINE_OUTPUTS}
            hashes.append(hash_files(path, _files_below(path, unwatched)))
    return hashes


def _files_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, but into no folder twice."""
    if folder.resolve() in seen or not os.access(folder, os.R_OK | os.X_OK):
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if _NO_CONTENT.fullmatch(path.name):
            continue
        if path.is_dir():
            yield from _files_below(path, seen)
        elif _has_content(path):
            yield path


def _has_content(file: Path) -> bool:
    return os.access(file, os.R_OK) and file.is_file() and file.stat().st_size > 0
