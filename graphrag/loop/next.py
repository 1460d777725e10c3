"""`graphloop next`: tag and seal the current iteration, then run the one after it.

Every step can be done twice. From the first commit until the last, a journal in git's folder names
the iteration, so that a run that was cut short is finished, and not followed by a second one.
"""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct

from graphrag.errors import InputError, some
from graphrag.hashing import hash_value
from graphrag.io.files import read_json, replace_json
from graphrag.loop.commit import commit_pipeline, refuse_ignored, unloaded_code
from graphrag.loop.git import ask_git, dvc, git
from graphrag.loop.history import HISTORY, History
from graphrag.loop.ledger import (
    ACTION_REPORT,
    ACTIONS,
    LEDGER,
    read_ledger,
    seal,
    stray_tags,
    tagged_commit,
)
from graphrag.loop.params import read_params
from graphrag.loop.stored import BASELINE_RECORD, ActionReport, read_committed, record_at
from graphrag.loop.workspace import Workspace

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
        if unloaded := unloaded_code(Workspace(read_params())):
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
