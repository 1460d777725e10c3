"""Running git and DVC in the current folder."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from graphrag.errors import InputError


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
    _release_dead_claims()
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments], env=_environment(), stdout=subprocess.DEVNULL
    )
    if done.returncode:
        raise InputError(f"`dvc {arguments[0]}` failed, as said above")


def _environment() -> dict[str, str]:
    """The stages and DVC's git hooks use this very Python, whether or not it is on the PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path}


def _release_dead_claims() -> None:
    """DVC takes a killed run for a live one until the system reaps it, as a container may not."""
    claims = Path(".dvc/tmp/rwlock")
    holders = re.findall(rb'"pid": (\d+)', claims.read_bytes()) if claims.exists() else []
    if holders and not any(_is_running(int(pid)) for pid in holders):
        claims.unlink()


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
