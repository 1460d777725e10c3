"""`graphloop next`: tag and seal the current iteration, then run the one after it.

Every step can be done twice. From the first commit until the last, a journal in git's folder names
the iteration, so that a run that was cut short is finished, and not followed by a second one.
"""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct

from graphrag.errors import InputError, some
from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.io.syntax import read_json, replace_json
from graphrag.loop.git import ask_git, dvc, git, is_tracked
from graphrag.loop.history import HISTORY, History
from graphrag.loop.ledger import (
    ACTION_REPORT,
    ACTIONS,
    LEDGER,
    ledger_files,
    read_ledger,
    seal,
    stray_tags,
    tagged_commit,
)
from graphrag.loop.params import PARAMS, read_params
from graphrag.loop.pipeline import LOCK, PIPELINE, declared, read_stages
from graphrag.loop.privacy import ignored, keep_line_ends, keep_outputs_out_of_git, submodules
from graphrag.loop.records import BASELINE_RECORD, ActionReport, read_committed, record_at
from graphrag.loop.workspace import Workspace

_SET_UP = (".dvc/config", ".dvc/.gitignore", ".dvcignore")
_OUR_FILES = ("data/iterations/.gitkeep", "data/qrels/.gitkeep", "stages/plots/grid.json")


def commit_pipeline(workspace: Workspace, message: str, index: Path) -> str:
    """Commit what changed, if anything did, and return the commit that holds the pipeline.

    The commit is put together in `index`, a scratch file, so a refusal or a kill on the way
    leaves the user's own index as it was.
    """
    for leftover in index, index.with_suffix(".lock"):
        leftover.unlink(missing_ok=True)
    keep_outputs_out_of_git()
    head = ask_git("rev-parse", "-q", "--verify", "HEAD")
    git("read-tree", head or "--empty", index=index)
    paths = "\0".join(map(str, _pipeline_paths(workspace, index)))
    # Unlike `git add`, this takes the files of a nested clone rather than a link to it.
    add = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
    git(*add, stdin=paths, index=index)
    if git("diff", "--cached", "--name-only", index=index):
        git("commit", "--quiet", "--message", message, index=index)
    git(*add, stdin=paths)
    return git("rev-parse", "HEAD")


def refuse_ignored(paths: list[Path]) -> None:
    if found := ignored(paths):
        raise InputError(
            f"git ignores {min(found)}, so the iteration could not be kept; "
            "`git check-ignore -v` on that path shows the rule to take out"
        )


def _unloaded_code(workspace: Workspace) -> list[str]:
    """The files that a function may import and has not, where git lacks them or their edits."""
    functions, top = workspace.functions(), Path(git("rev-parse", "--show-toplevel"))
    unloaded = {file for function in functions for file in function.files}
    unloaded -= {file for function in functions for file in function.loaded_files()}
    if not (paths := [f":(literal){path}" for path in _in_repository(unloaded, top)]):
        return []
    listing = git("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", *paths)
    return sorted(filter(None, listing.split("\0")))


def _pipeline_paths(workspace: Workspace, index: Path) -> list[Path]:
    """Of a folder that a stage depends on, only the files that we read or git already tracks."""
    top, lock = Path(git("rev-parse", "--show-toplevel")), read_text(LOCK, limits.YAML_BYTES)
    named = _locked(lock, "deps", "outs", "params")
    named |= {Path(workspace.params.qrels)} if workspace.params.qrels else set()
    outputs = _locked(lock, "outs")
    written = {file for folder in outputs - ignored(outputs) for file in folder.rglob("*")}
    wanted = _read_by_us(workspace) | {p for p in named | written if not _may_hold_secrets(p)}
    wanted |= {path for path in map(Path, _SET_UP) if not is_tracked(path, index)}
    wanted |= _stand_ins(wanted, named, top, index) | keep_line_ends(workspace.params)

    files = {path for path in _in_repository(wanted, top) if path.is_file() or path.is_symlink()}
    files, linked = _without_submodules(files, top, index)
    return sorted(files - ignored(files, index=index) | linked | _tracked(named, top, index))


def _read_by_us(workspace: Workspace) -> set[Path]:
    code = [file for function in workspace.functions() for file in function.loaded_files()]
    own = PIPELINE, LOCK, PARAMS, *map(Path, _OUR_FILES)
    return {*own, *workspace.input_files(), *code, *ledger_files(LEDGER)}


def _stand_ins(wanted: set[Path], named: set[Path], top: Path, index: Path) -> set[Path]:
    """What git holds in place of a file, or on the way to it: links, and DVC's pointers."""
    folders = {folder for path in wanted for folder in path.parents}
    stored = {path for path in wanted | folders if Path(f"{path}.dvc").is_file()}
    # DVC hides what it stores from git by a line in the .gitignore beside it, and so does `init`.
    hidden = ignored(_in_repository(named | stored, top), index=index)
    return {
        *(Path(f"{path}.dvc") for path in stored),
        *(path.with_name(".gitignore") for path in hidden),
        *(folder for folder in folders if folder.is_symlink()),
        *(path.resolve() for path in wanted if path.is_symlink() and path.is_file()),
    }


def _tracked(named: set[Path], top: Path, index: Path) -> set[Path]:
    """What git tracks at or below these paths, and at any that the pipeline has since lost."""
    former = _locked(ask_git("cat-file", "blob", f"HEAD:./{LOCK}") or "", "deps", "outs")
    places = _in_repository(named | {path for path in former if not path.exists()}, top)
    listing = "-z", "--", *(f":(literal){path}" for path in places)
    # A run that was killed just after its commit leaves a deleted file in the user's index alone.
    tracked = git("ls-files", *listing, index=index) + git("ls-files", "--deleted", *listing)
    return {Path(path) for path in tracked.split("\0") if path}


def _locked(lock: str, *kinds: str) -> set[Path]:
    """The paths that a dvc.lock gives for the stages of dvc.yaml."""
    current = read_stages()
    return {
        Path(path)
        for name, stage in read_stages(lock).items()
        if (own := current.get(name.partition("@")[0]))
        for path in declared(stage | {"wdir": own.get("wdir", "")}, *kinds)
    }


def _in_repository(paths: set[Path], top: Path) -> set[Path]:
    """Relative to this folder, and through no linked folder."""
    folders = {folder: folder.resolve() for folder in {path.parent for path in paths}}
    homes = {f: os.path.relpath(real) for f, real in folders.items() if real.is_relative_to(top)}
    return {Path(homes[path.parent], path.name) for path in paths if path.parent in homes}


def _without_submodules(files: set[Path], top: Path, index: Path) -> tuple[set[Path], set[Path]]:
    """The files that are in no submodule, and the submodules that hold the others."""
    registered = ask_git("config", "--file", str(top / ".gitmodules"), "--list") or ""
    linked: set[Path] = set()
    for link in submodules(top, index):
        folder = Path(os.path.relpath(link))
        if not (inside := {file for file in files if file.is_relative_to(folder)}):
            continue
        if f".path={link.relative_to(top).as_posix()}" in registered:
            files, linked = files - inside, linked | {folder}
        else:  # a bare link to a nested clone, from which no other clone could get the files
            git("update-index", "--force-remove", "--", str(folder), index=index)
    return files, linked


def _may_hold_secrets(path: Path) -> bool:
    """A stage of the user's may depend on one of these, and that is no wish to publish it."""
    return path.suffix == ".env" or any(p.startswith(".") and p != ".." for p in path.parts)


_SCRATCH = Path(".dvc/tmp/graphloop-entry")


class _Journal(Struct):
    iteration: int
    tag: str
    commit: str
    branch: str


def advance(say: Callable[[str], None]) -> None:
    """Run in the workspace's folder. `say` is told of each step."""
    if ask_git("rev-parse", "--git-dir") is None:
        raise InputError("this folder is not in a git repository; run `git init` here")
    # A repository may hold several workspaces.
    state = Path(
        git("rev-parse", "--absolute-git-dir"),
        "graphloop",
        hash_value(git("rev-parse", "--show-prefix")),
    )
    state.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(state / "next.lock", blocking=False):
            _advance(state / "journal.json", state / "index", say)
    except Timeout:
        raise InputError(
            "another `graphloop next` is running here; wait for it to finish"
        ) from None


def _advance(journal_path: Path, index: Path, say: Callable[[str], None]) -> None:
    branch = _check_git()
    if journal_path.exists():
        journal = read_json(journal_path, _Journal)
        if (
            branch != journal.branch
            or ask_git("merge-base", "--is-ancestor", journal.commit, "HEAD") is None
        ):
            raise InputError(
                f"iteration {journal.iteration} is unfinished on the branch {journal.branch}; "
                f"go back there and run `graphloop next`, or delete {journal_path} to give it up"
            )
        say(f"Finishing iteration {journal.iteration}, which was cut short")
    else:
        journal = _commit_current(branch, index, say)
        replace_json(journal_path, journal)

    number = journal.iteration
    try:
        if tagged_commit(journal.tag) != journal.commit:
            # With a message it is an annotated tag, which `git push --follow-tags` sends.
            git("tag", "--no-sign", f"--message=Iteration {number}", journal.tag, journal.commit)
        _seal_from_commit(journal)
        say(f"Sealed iteration {number} as {journal.tag}; running iteration {number + 1}")
        dvc("repro")
        _commit(f"Seal iteration {number} and run iteration {number + 1}", index)
    except (InputError, OSError) as error:
        raise InputError(
            f"{error}\nIteration {number} is safe in commit {journal.commit[:10]}. "
            "Put that right, then run `graphloop next` again to finish."
        ) from error
    journal_path.unlink()


def _check_git() -> str:
    """Refuse, before anything is changed, what would stop a commit. Return the branch."""
    branch = ask_git("symbolic-ref", "--quiet", "--short", "HEAD")
    if branch is None:
        raise InputError(
            "HEAD is detached, as at an old tag, and a new iteration would be on no branch; "
            "run `git switch -` to go back, or `git switch -c NAME` to branch off here"
        )
    if any(
        ask_git("rev-parse", "-q", "--verify", head)
        for head in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
    ):
        raise InputError("git is in the middle of a merge; finish or abort it, then run this again")
    if not all(ask_git("var", role) for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")):
        raise InputError(
            "git has no identity to commit with; set one with `git config user.name NAME` "
            "and `git config user.email ADDRESS`, then run this again"
        )
    return branch


def _commit_current(branch: str, index: Path, say: Callable[[str], None]) -> _Journal:
    ledger, prefix = read_ledger(LEDGER), read_params().tag_prefix
    number = len(ledger) + 1
    tag = f"{prefix}{number}"
    if problem := stray_tags(ledger, prefix):
        raise InputError(problem)
    if tag.startswith("-") or ask_git("check-ref-format", f"refs/tags/{tag}") is None:
        raise InputError(f'params.yaml: "{tag}" can\'t be a git tag; choose another tag_prefix')
    if tagged_commit(tag):
        raise InputError(
            f"the tag {tag} exists already, and a tag is never moved; to go on from here under "
            "other names, set tag_prefix in params.yaml, or else delete that tag yourself"
        )
    refuse_ignored(
        [HISTORY, ACTIONS, BASELINE_RECORD, LEDGER / "0001" / ACTION_REPORT, Path("dvc.lock")]
    )
    say(f"Bringing iteration {number} up to date")
    try:
        dvc("repro")
        if unloaded := _unloaded_code(Workspace(read_params())):
            say(f"Leaving out what Python did not load: {some(unloaded)}")
        return _Journal(number, tag, _commit(f"Record iteration {number}", index), branch)
    except InputError as error:
        raise InputError(
            f"{error}\nNothing was sealed. Put that right, then run `graphloop next` again."
        ) from error


def _commit(message: str, index: Path) -> str:
    return commit_pipeline(Workspace(read_params()), message, index)


def _seal_from_commit(journal: _Journal) -> None:
    ledger = read_ledger(LEDGER)
    if len(ledger) >= journal.iteration:
        return

    history = read_committed(journal.commit, HISTORY, History)
    report = read_committed(journal.commit, ACTIONS, ActionReport)
    if not history or not report:
        raise InputError(f"{journal.tag} lacks {HISTORY} or {ACTIONS}, so it can't be sealed")
    current = history.current
    if not current.number == journal.iteration == len(ledger) + 1:
        raise InputError(
            f"{journal.tag} holds iteration {current.number}, which does not come next in {LEDGER}"
        )
    seal(LEDGER, ledger, current, report, _SCRATCH, record_at(journal.commit))
