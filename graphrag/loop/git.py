"""Running git and DVC in the current folder, and mending what a killed DVC leaves behind."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from graphrag.errors import InputError
from graphrag.io.files import parse_yaml, replace_text
from graphrag.loop.pipeline import LOCK

_CLAIMS = Path(".dvc/tmp/rwlock")
"""The paths that running stages read and write. DVC refuses to touch those."""


def git(*arguments: str, stdin: str = "", index: Path | None = None) -> str:
    """What the command printed."""
    done = _git(arguments, stdin, index)
    if done.returncode:
        said = (done.stderr + done.stdout).strip() or f"exit status {done.returncode}"
        raise InputError(f"git {arguments[0]} failed: {said}")
    return done.stdout.removesuffix("\n")


def ask_git(*arguments: str, stdin: str = "", index: Path | None = None) -> str | None:
    """As `git`, for a question whose answer may be no: then None."""
    done = _git(arguments, stdin, index)
    return None if done.returncode else done.stdout.removesuffix("\n")


def git_file(revision: str, path: str) -> bytes | None:
    """A file of this folder as it was at a revision; None if git does not have it."""
    place = f"{revision}:./{path}"
    done = subprocess.run(["git", "cat-file", "blob", "--", place], capture_output=True)
    return None if done.returncode else done.stdout


def repository_top(place: Path = Path()) -> Path | None:
    """The top folder of the repository around a path, which need not exist yet."""
    whole = place.resolve()
    folder = next(folder for folder in (whole, *whole.parents) if folder.is_dir())
    top = ask_git("-C", str(folder), "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def is_tracked(path: Path | str, index: Path | None = None) -> bool:
    return bool(git("ls-files", "--", f":(literal){path}", index=index))


def _git(
    arguments: Sequence[str], stdin: str, index: Path | None
) -> subprocess.CompletedProcess[str]:
    environment = _environment() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    return subprocess.run(
        ["git", *arguments],
        input=stdin,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def dvc(*arguments: str) -> None:
    if not _is_dvc_running():
        _CLAIMS.unlink(missing_ok=True)
        mend_lock()
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments], env=_environment(), stdout=subprocess.DEVNULL
    )
    if done.returncode:
        raise InputError(f"`dvc {arguments[0]}` failed, as said above")


def _environment() -> dict[str, str]:
    """The stages and DVC's git hooks use this very Python, whether or not it is on the PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path}


class _LockedPath(msgspec.Struct):
    path: str


class _LockedStage(msgspec.Struct):
    cmd: str | list[str]
    deps: list[_LockedPath] = []
    params: dict[str, dict[str, Any]] = {}
    outs: list[_LockedPath] = []


class _Lock(msgspec.Struct):
    """As much of dvc.lock's form as tells a whole file from one that was cut short."""

    schema: Literal["2.0"]
    stages: dict[str, _LockedStage]


def mend_lock() -> None:
    """DVC rewrites dvc.lock in place after each stage, and refuses to run if half of it is there.

    The committed one takes its place. DVC then runs again whatever has changed since.
    """
    if not LOCK.exists() or _is_whole(LOCK.read_bytes()):
        return
    committed = git_file("HEAD", LOCK.as_posix())
    if committed and _is_whole(committed):
        replace_text(LOCK, committed.decode())
    else:
        LOCK.unlink()


def _is_whole(lock: bytes) -> bool:
    try:
        msgspec.convert(parse_yaml(lock.decode(), str(LOCK)), _Lock)
    except (InputError, UnicodeDecodeError, msgspec.ValidationError):
        return False
    return lock.endswith(b"\n")


def _is_dvc_running() -> bool:
    """DVC takes a killed run for a live one until the system reaps it, as a container may not."""
    holders = re.findall(rb'"pid": (\d+)', _CLAIMS.read_bytes()) if _CLAIMS.exists() else []
    return any(_is_running(int(pid)) for pid in holders)


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
