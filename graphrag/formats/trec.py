"""Run files, and how TREC's formats write a name.

White space separates their fields, so inside a label or an id it is written as in a URL: `%20`.
"""

import re
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    import polars as pl

_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]|%(?=[0-9A-Fa-f]{2})|^#")


def escape(name: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0]), name)


def unescape(field: str) -> str:
    """Undo `escape`. A field that it could not have written, such as most URLs, stays as it is."""
    name = unquote(field)
    return name if name == field or escape(name) == field else field


def resolve(field: str, known: Container[str]) -> str:
    """As `unescape`, unless only the field as it stands is a known name."""
    name = unescape(field)
    return field if name not in known and field in known else name


def read_run(path: Path) -> tuple["pl.DataFrame", str | None]:
    """The `label`, `id` and `score` of each hit as the file writes them, by query and best first.

    Where the file's ranks and scores disagree, a note comes with them on which were followed.
    """
    from graphrag.formats.run_lines import read_hits
    from graphrag.formats.run_order import best_first

    hits, doubt = best_first(read_hits(path))
    return hits.select("label", "id", "score"), doubt
