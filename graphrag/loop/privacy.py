"""Telling which inputs the user keeps out of both git and DVC, so that we keep them out too."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from graphrag.io.files import append_lines, replace_text
from graphrag.loop.git import ask_git, repository_top
from graphrag.loop.pipeline import PIPELINE, cached_outputs, declared, read_stages

_PUSHING = re.compile(rb"(&built\s+\{?push: *)true")
_GITLINK_MODE = "160000"


def ignored(paths: Iterable[Path], folder: Path = Path(), index: Path | None = None) -> set[Path]:
    """Those of the paths that the repository around `folder` ignores."""
    names = "\0".join(map(str, paths))
    said = ask_git("-C", str(folder), "check-ignore", "-z", "--stdin", stdin=names, index=index)
    return {Path(path) for path in (said or "").split("\0") if path}


def has_pointer(path: Path) -> bool:
    """Whether `dvc add` has been run on it, or on a folder around it."""
    return any(Path(f"{held}.dvc").is_file() for held in (path, *path.parents))


def is_kept_from_git(source: Path, files: Sequence[Path]) -> bool:
    """Whether a repository ignores the source, wherever that is, or any of these files of it."""
    whole = source.resolve()
    inside = [file.resolve() for file in files if file.resolve().is_relative_to(whole)]
    return bool(ignored([whole], whole.parent) or (whole.is_dir() and ignored(inside, whole)))


def is_in_git(file: Path) -> bool:
    """Whether this workspace's repository holds the file, or will at the next iteration."""
    return not _outside_git([file])


def add_rule(file: Path, rule: str) -> None:
    """Add a line to a .gitattributes or a .gitignore, unless it is there."""
    line = os.fsencode(rule)
    if not file.exists() or line not in file.read_bytes().splitlines():
        append_lines(file, line + b"\n")


def keep_out_of_git(path: Path) -> None:
    add_rule(path.with_name(".gitignore"), f"/{glob.escape(path.name)}")


def keep_outputs_out_of_git() -> None:
    """DVC has git ignore what it stores, but takes that back for good if a later stage fails."""
    outputs = cached_outputs()
    for path in sorted(set(outputs) - ignored(outputs)):
        keep_out_of_git(path)


def stop_pushing_if_private(inputs: Sequence[Path]) -> list[str]:
    """The pipeline's outputs quote its inputs, so they may go to a remote only if all of those do.

    DVC takes that setting from dvc.yaml alone. Return what to say.
    """
    pipeline = PIPELINE.read_bytes()
    if not _PUSHING.search(pipeline) or not (private := next(_private(inputs), None)):
        return []
    replace_text(PIPELINE, _PUSHING.sub(b"\\1false", pipeline).decode())
    return [f"{private} is in neither git nor DVC, so dvc.yaml now says to push no output."]


def keep_as_private_as(source: Path, copy: Path) -> list[str]:
    """Have git ignore the copy if its source is in neither git nor DVC. Return what to say."""
    if not any(_private([source])) or not is_in_git(copy):
        return []
    keep_out_of_git(copy)
    return [f"git ignores {copy}, since it does not hold {source}."]


def _private(files: Sequence[Path]) -> Iterator[Path]:
    """Those that are in neither git nor DVC."""
    made = [Path(path) for stage in read_stages().values() for path in declared(stage, "outs")]
    for file in _outside_git(files):
        is_output = any(Path(os.path.relpath(file)).is_relative_to(output) for output in made)
        if not is_output and not has_pointer(file):
            yield file


def _outside_git(files: Sequence[Path]) -> list[Path]:
    top = repository_top()
    real = {file: file.resolve() for file in files}
    inside = {path for path in real.values() if top and path.is_relative_to(top)}
    # git won't say what it ignores in a submodule, and a submodule is in git.
    linked = submodules(top) if top else []
    inside -= ignored(path for path in inside if not any(map(path.is_relative_to, linked)))
    return [file for file, path in real.items() if path not in inside]


def submodules(top: Path, index: Path | None = None) -> list[Path]:
    """The repositories that this one holds as links."""
    entries = (ask_git("-C", str(top), "ls-files", "-z", "--stage", index=index) or "").split("\0")
    return [top / entry.partition("\t")[2] for entry in entries if entry.startswith(_GITLINK_MODE)]
