"""One offline page on which a colleague grades hits, a passage at a time."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from graphrag.hashing import hash_value
from graphrag.labelling.judges import GRADES

Matcher = Callable[[str, str], list[tuple[int, int]]]
"""Gives the start and end of each stretch of a text that matches a question."""
_SOURCES = Path(__file__).with_name("page")


class Row(NamedTuple):
    """A hit as a colleague gets it, in a sheet or on the page. It names no profile or rank."""

    earlier: str
    question: str
    reference: str
    grade: None
    title: str
    passage: str
    document: str
    key: str
    """Ties a grade to the very text that was shown, whatever a spreadsheet does to the rest."""


def render_page(rows: Sequence[Row], matches: Matcher, name: str) -> str:
    """`name` begins the name of the file that the page saves."""
    from jinja2 import Environment, StrictUndefined

    def parts(row: Row) -> list[str]:
        """Every second part is to be marked."""
        cuts = [cut for stretch in matches(row.question, row.passage) for cut in stretch]
        return [row.passage[start:end] for start, end in pairwise([0, *cuts, len(row.passage)])]

    page, style, script = (
        (_SOURCES / f"grading.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )
    data = {
        "id": hash_value([(row.key, row.document) for row in rows]),
        "file": f"{name}-grades.json",
        "rows": [row._asdict() | {"passage": parts(row)} for row in rows],
    }
    pages = Environment(autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True)
    pages.filters["sha256"] = _sha256
    return pages.from_string(page).render(data=data, grades=GRADES, style=style, script=script)


def _sha256(source: str) -> str:
    """How a Content Security Policy names a script or a style that it allows."""
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
