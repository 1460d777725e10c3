"""DVC hashes bytes, so git must check out the pipeline's files with the line ends they have."""

import glob
import os
from pathlib import Path

from graphrag.formats.syntax import append_lines
from graphrag.loop.ledger import LEDGER
from graphrag.loop.params import Params
from graphrag.loop.tools import git

ATTRIBUTES = Path(".gitattributes")


def keep_line_ends(params: Params) -> set[Path]:
    """Add a rule for each path that needs one. Return the files that hold such rules."""
    top, here = Path(git("rev-parse", "--show-toplevel")), Path.cwd()
    inputs = params.dataset, params.queries, params.baseline, params.profiles
    paths = [Path(path).resolve() for path in (*inputs, "stages", "reports", "metrics", LEDGER)]
    paths = [path for path in paths if path.is_relative_to(top)]
    probes = "\0".join(str(path if path.is_file() else path / "any") for path in paths)
    said = git("check-attr", "-z", "--stdin", "text", "eol", stdin=probes).split("\0")
    values = said[2::3]  # git gives a path, an attribute and its value, for each of the two
    files = {ATTRIBUTES}
    for path, text, eol in zip(paths, values[::2], values[1::2], strict=True):
        if text != "unset" and eol == "unspecified":
            home = here if path.is_relative_to(here) else top
            pattern = glob.escape(path.relative_to(home).as_posix()).replace(" ", "[[:space:]]")
            add_rule(home / ATTRIBUTES, f"/{pattern}{'' if path.is_file() else '/**'} -text")
    if not all(path.is_relative_to(here) for path in paths):
        files.add(Path(os.path.relpath(top / ATTRIBUTES)))
    return files


def add_rule(file: Path, rule: str) -> None:
    """Add a line to a .gitattributes or a .gitignore, unless it is there."""
    line = os.fsencode(rule)
    if not file.exists() or line not in file.read_bytes().splitlines():
        append_lines(file, line + b"\n")
