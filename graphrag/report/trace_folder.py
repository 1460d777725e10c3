"""The folder that a report is saved to. A list kept in it tells our files from the user's."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import convert, read_data, replace_json
from graphrag.parallel import in_threads

_LIST = ".graphloop-files.json"


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse to write these files over any that an earlier report did not write."""
    ours = _listed(folder)
    for name in names:
        path = folder / name
        if not _is_inside(folder, name) or (path.exists() and name not in ours):
            raise InputError(
                f"{path} is in the way, and graphloop did not write it; "
                "move it, or give another folder"
            )


def claim_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Delete what an earlier report wrote, bar this one's inputs, and list these files as ours."""
    needed = {path.resolve() for path in inputs}
    listed = _listed(folder)
    kept = {name for name in listed if (folder / name).resolve() in needed}
    stale = [folder / name for name in listed - kept if _is_inside(folder, name)]
    list(in_threads(partial(Path.unlink, missing_ok=True), stale))
    replace_json(folder / _LIST, sorted(kept.union(names)))


def _listed(folder: Path) -> set[str]:
    path = folder / _LIST
    if not path.exists():
        return set()
    return convert(read_data(path, limits.REPORT_BYTES), set[str], path, "give another folder")


def _is_inside(folder: Path, name: str) -> bool:
    """Without `..`, and through no symbolic link."""
    home = folder.resolve()
    return (home / name).resolve() == home / name and (home / name).is_relative_to(home)
