"""The ledger: one sealed folder for each finished iteration, never changed once it is there.

An entry's seal is a hash of its two files and of the seal before it. So an edit, or a merge that
mixes the iterations of two branches, is found at the next read.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins

from graphrag.errors import InputError, some
from graphrag.hashing import hash_value
from graphrag.io.files import convert, write_json
from graphrag.loop.git import ask_git
from graphrag.loop.history import HISTORY
from graphrag.loop.stored import (
    BASELINE_FILE,
    FORMAT,
    ActionReport,
    BaselineRecord,
    Iteration,
    read_committed,
    read_record,
    read_stored,
)

LEDGER = Path("data/iterations")
ACTION_REPORT = "history-stale-origin-actions.json"
ACTIONS = Path("reports", ACTION_REPORT)
_STATUSES = "statuses.json"
_RESTORE = "restore the ledger from git, taking it whole from one branch"


class _Sealed(Struct):
    format: int
    previous: str | None
    seal: str
    iteration: Iteration


class Entry(NamedTuple):
    iteration: Iteration
    report: ActionReport
    report_path: Path
    seal: str

    def baseline(self) -> BaselineRecord | None:
        """None in an entry that release 0.1.0 sealed."""
        path = self.report_path.with_name(BASELINE_FILE)
        return read_record(path) if path.exists() else None


def read_ledger(folder: Path) -> list[Entry]:
    """Every entry, in order and checked."""
    if not folder.is_dir():
        raise InputError(f"{folder} does not exist; {_RESTORE}, or make it empty to start anew")
    names = {path.name for path in folder.iterdir() if re.match(r"\d", path.name)}
    entries: list[Entry] = []
    for number in range(1, len(names) + 1):
        if (name := _name(number)) not in names:
            stray = min(names - {_name(n) for n in range(1, len(names) + 1)})
            raise InputError(f"{folder} has a gap: {stray} is there and {name} is not; {_RESTORE}")
        entries.append(_read_entry(folder / name, number, entries[-1].seal if entries else None))
    return entries


def latest(ledger: list[Entry], namespace: str) -> Entry | None:
    return next((e for e in reversed(ledger) if e.iteration.namespace == namespace), None)


def ledger_files(folder: Path) -> list[Path]:
    names = _STATUSES, ACTION_REPORT, BASELINE_FILE
    return [file for name in names for file in folder.glob(f"[0-9]*/{name}")]


def recorded_fingerprints(ledger: list[Entry]) -> set[str]:
    return {outcome.fingerprint for e in ledger for outcome in e.iteration.outcomes.values()}


def seal(
    folder: Path,
    ledger: list[Entry],
    iteration: Iteration,
    report: ActionReport,
    scratch: Path,
    baseline: BaselineRecord | None = None,
) -> Entry:
    """Add the next entry with one rename. `scratch` is outside the ledger, on its file system."""
    previous = ledger[-1].seal if ledger else None
    stamp = _seal(previous, to_builtins(iteration), to_builtins(report))
    shutil.rmtree(scratch, ignore_errors=True)
    write_json(scratch / _STATUSES, _Sealed(FORMAT, previous, stamp, iteration))
    write_json(scratch / ACTION_REPORT, report)
    if baseline:
        write_json(scratch / BASELINE_FILE, baseline)
    for file in scratch.iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    home = scratch.rename(folder / _name(iteration.number))
    return Entry(iteration, report, home / ACTION_REPORT, stamp)


def _read_entry(folder: Path, number: int, previous: str | None) -> Entry:
    statuses, actions = folder / _STATUSES, folder / ACTION_REPORT
    try:
        stored, advice = read_stored(statuses), read_stored(actions)
    except InputError as error:
        raise InputError(f"a ledger entry is damaged: {error}, or {_RESTORE}") from error
    sealed = convert(stored, _Sealed, statuses, _RESTORE)
    report = convert(advice, ActionReport, actions, _RESTORE)
    if sealed.seal != _seal(sealed.previous, stored["iteration"], advice):
        raise InputError(
            f"{folder}: {_STATUSES} or {ACTION_REPORT} was changed after it was sealed, "
            f"by an edit or a merge; {_RESTORE}"
        )
    if sealed.previous != previous or sealed.iteration.number != number:
        raise InputError(
            f"{folder} does not follow on from the entry before it, as when two branches "
            f"sealed the same iteration; {_RESTORE}"
        )
    return Entry(sealed.iteration, report, actions, sealed.seal)


def _seal(previous: str | None, iteration: Any, report: Any) -> str:
    return hash_value([previous, iteration, report])


def _name(number: int) -> str:
    return f"{number:04}"


_CHECKED = 100
"""The latest tags. A merge that parts an earlier one from the ledger parts these as well."""


class _Tagged(Struct):
    current: Iteration


def tagged_commit(tag: str) -> str | None:
    return ask_git("rev-parse", "-q", "--verify", f"refs/tags/{tag}^{{commit}}")


def stray_tags(ledger: list[Entry], prefix: str) -> str | None:
    """What is wrong, if a tag is from a branch whose iteration a merge did not keep."""
    present = set((ask_git("tag", "--list") or "").splitlines())
    sealed = {f"{prefix}{entry.iteration.number}": entry.iteration for entry in ledger[-_CHECKED:]}
    stray = [tag for tag in sealed if tag in present and _iteration_at(tag) != sealed[tag]]
    if not stray:
        return None
    return (
        f"the tag {some(stray, 3)} does not hold the iteration that the ledger has under its "
        "number, as after a merge of two branches; delete the tag, or set another tag_prefix"
    )


def _iteration_at(tag: str) -> Iteration | None:
    try:
        tagged = read_committed(f"refs/tags/{tag}", HISTORY, _Tagged)
    except InputError:  # as with a merge's conflict marks in the file
        return None
    return tagged.current if tagged else None
