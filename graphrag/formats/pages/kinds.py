"""The kinds of page, by suffix. A parser is imported when the first page of its kind is read."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from graphrag.formats.pages.page import Page, UnreadableError
from graphrag.formats.streams import suffix_of


class Kind(NamedTuple):
    module: str
    function: str
    extra: str | None = None
    """The library that it needs from the `office` extra."""


_MARKDOWN = Kind("from_markdown", "read_markdown")
_TEXT = Kind("from_markdown", "read_plain_text")
_HTML = Kind("from_html", "read_html")
KINDS = {
    ".md": _MARKDOWN,
    ".markdown": _MARKDOWN,
    ".mdx": _MARKDOWN,
    ".txt": _TEXT,
    ".text": _TEXT,
    ".rst": Kind("from_rst", "read_rst"),
    ".html": _HTML,
    ".htm": _HTML,
    ".xhtml": _HTML,
    ".pdf": Kind("from_pdf", "read_pdf", "pypdfium2"),
    ".docx": Kind("from_docx", "read_docx", "mammoth"),
}


@cache
def is_installed(kind: Kind) -> bool:
    return kind.extra is None or find_spec(kind.extra) is not None


def read_page(path: Path) -> Page:
    kind = KINDS[suffix_of(path)]
    if not is_installed(kind):
        raise UnreadableError("to read PDF and Word, install graphloop's `office` extra")
    return getattr(import_module(f"{__package__}.{kind.module}"), kind.function)(path)
