"""The kinds of page, by suffix. A parser is imported when the first page of its kind is read."""

from functools import cache
from importlib.util import find_spec
from typing import NamedTuple


class Kind(NamedTuple):
    module: str
    function: str
    seconds: float
    """About how long a usual file takes to read."""
    extra: str | None = None
    """The library that it needs from the `office` extra."""


_MARKDOWN = Kind("from_markdown", "read_markdown", 0.000_2)
_TEXT = Kind("from_markdown", "read_plain_text", 0.000_02)
_HTML = Kind("from_html", "read_html", 0.001)
KINDS = {
    ".md": _MARKDOWN,
    ".markdown": _MARKDOWN,
    ".mdx": _MARKDOWN,
    ".txt": _TEXT,
    ".text": _TEXT,
    ".rst": Kind("from_rst", "read_rst", 0.005),
    ".html": _HTML,
    ".htm": _HTML,
    ".xhtml": _HTML,
    ".pdf": Kind("from_pdf", "read_pdf", 0.02, "pypdfium2"),
    ".docx": Kind("from_docx", "read_docx", 0.02, "mammoth"),
}


@cache
def is_installed(kind: Kind) -> bool:
    return kind.extra is None or find_spec(kind.extra) is not None
