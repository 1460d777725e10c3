"""Committing the pipeline's files, and nothing else that is in the user's tree or index."""

import os
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.syntax import parse_yaml, read_data, read_text
from graphrag.loop.tools import ask_git, git, is_tracked

_PIPELINE = ("dvc.yaml", "dvc.lock", "params.yaml")
_SET_UP = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes")


def commit_pipeline(message: str, index: Path) -> str:
    """Commit what changed, if anything did, and return the commit that holds the pipeline.

    The commit is put together in `index`, a scratch file, so a refusal or a kill on the way
    leaves the user's own index as it was.
    """
    for leftover in index, index.with_suffix(".lock"):
        leftover.unlink(missing_ok=True)
    head = ask_git("rev-parse", "-q", "--verify", "HEAD")
    git("read-tree", head or "--empty", index=index)
    paths = "\0".join(f":(literal){path}" for path in _pipeline_paths(index))
    from_stdin = "--pathspec-from-file=-", "--pathspec-file-nul"
    git("add", "--all", *from_stdin, stdin=paths, index=index)
    if git("diff", "--cached", "--name-only", index=index):
        git("commit", "--quiet", "--message", message, index=index)
    git("reset", "--quiet", *from_stdin, stdin=paths)
    return git("rev-parse", "HEAD")


def refuse_ignored(paths: list[Path]) -> None:
    if rule := ask_git("check-ignore", "--", *map(str, paths)):
        raise InputError(
            f"git ignores {rule.splitlines()[0]}, so the iteration could not be kept; "
            "`git check-ignore -v` on that path shows the rule to take out"
        )


def _pipeline_paths(index: Path) -> list[str]:
    """What git stores of each stage's dependencies and outputs, and DVC's pointers to the rest."""
    lock = read_text(Path("dvc.lock"), limits.YAML_BYTES)
    named, outputs = _locked(lock, "deps", "outs", "params"), _locked(lock, "outs")
    pointers = {Path(f"{held}.dvc") for path in named for held in (path, *path.parents)}
    stored = outputs | {pointer.with_suffix("") for pointer in pointers if pointer.exists()}
    new = {path for path in map(Path, _SET_UP) if not is_tracked(path, index)}
    # DVC hides what it stores from git by a line in the .gitignore beside it.
    hiders = {path.with_name(".gitignore") for path in _ignored(stored, index)}
    present = {path for path in named | pointers | new | hiders if path.exists()}
    former = _locked(ask_git("cat-file", "blob", "HEAD:./dvc.lock") or "", "deps", "outs")
    deleted = {path for path in former if not path.exists() and is_tracked(path, index)}
    return sorted([*_PIPELINE, *map(str, present - _ignored(present, index) | deleted)])


def _locked(lock: str, *kinds: str) -> set[Path]:
    """The paths inside the repository that a dvc.lock gives for the stages of dvc.yaml."""
    declared = read_data(Path("dvc.yaml"), limits.YAML_BYTES)["stages"]
    stages = (parse_yaml(lock, "dvc.lock") or {}).get("stages", {})
    paths = [
        Path(item if kind == "params" else item["path"])
        for name, stage in stages.items()
        if name.partition("@")[0] in declared
        for kind in kinds
        for item in stage.get(kind, [])
    ]
    top = Path(git("rev-parse", "--show-toplevel")).resolve()
    real = (path.parent.resolve() / path.name for path in paths)
    return {Path(os.path.relpath(path)) for path in real if path.is_relative_to(top)}


def _ignored(paths: set[Path], index: Path) -> set[Path]:
    said = ask_git("check-ignore", "-z", "--stdin", stdin="\0".join(map(str, paths)), index=index)
    return {Path(path) for path in (said or "").split("\0") if path}
