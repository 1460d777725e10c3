"""Committing the pipeline's files, and nothing else that is in the user's tree or index."""

import os
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.syntax import parse_yaml, read_data, read_text
from graphrag.loop.tools import ask_git, git

_PIPELINE = ("dvc.yaml", "dvc.lock", "params.yaml")
_SET_UP = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes")


def commit_pipeline(message: str, index: Path) -> str:
    """Commit what changed, if anything did, and return the commit that holds the pipeline.

    The commit is put together in `index`, a scratch file, so a refusal or a kill on the way
    leaves the user's own index as it was.
    """
    for leftover in index, index.with_suffix(".lock"):
        leftover.unlink(missing_ok=True)
    git(
        "read-tree",
        "HEAD" if ask_git("rev-parse", "-q", "--verify", "HEAD") else "--empty",
        index=index,
    )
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
    declared = read_data(Path("dvc.yaml"), limits.YAML_BYTES)["stages"]
    locked = parse_yaml(read_text(Path("dvc.lock"), limits.YAML_BYTES), "dvc.lock")["stages"]
    stages = [stage for name, stage in locked.items() if name.partition("@")[0] in declared]
    named = {
        Path(item["path"]) for s in stages for key in ("deps", "outs") for item in s.get(key, [])
    }
    named |= {Path(file) for stage in stages for file in stage.get("params", {})}
    top = Path(git("rev-parse", "--show-toplevel")).resolve()
    inside = {
        Path(os.path.relpath(path))
        for path in named
        if (path.parent.resolve() / path.name).is_relative_to(top)
    }
    pointers = {Path(f"{held}.dvc") for path in inside for held in (path, *path.parents)}
    new = {Path(name) for name in _SET_UP if not git("ls-files", "--", name, index=index)}
    paths = {str(path) for path in inside | pointers | new if path.exists()}.union(_PIPELINE)
    ignored = set(
        (ask_git("check-ignore", "-z", "--stdin", stdin="\0".join(paths), index=index) or "").split(
            "\0"
        )
    )
    # DVC hides what it stores by a line in the .gitignore beside it.
    hiders = {Path(path).with_name(".gitignore") for path in ignored & paths}
    return sorted(
        paths - ignored
        | {str(path) for path in hiders if path.exists() and not ask_git("check-ignore", str(path))}
    )
