"""The git tag of each iteration, and whether it holds what the ledger says of that iteration."""

from msgspec import Struct

from graphrag.errors import InputError
from graphrag.loop.history import HISTORY
from graphrag.loop.ledger import Entry
from graphrag.loop.records import Iteration, read_committed
from graphrag.loop.tools import ask_git
from graphrag.phrasing import some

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
