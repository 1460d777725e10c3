"""The kinds of page, and the one record that each of them is parsed into."""

from enum import Enum, auto
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from msgspec import Struct

from graphrag.io.limits import DOCUMENT_CHARACTERS, MIB


class Kind(NamedTuple):
    """Its parser is imported when the first page of the kind is read."""

    module: str
    function: str
    most_bytes: int
    """A larger file is refused."""
    small_bytes: int = 0
    """A file up to this size is quick to parse, and is not watched."""
    seconds: float = 0.0
    """About how long a usual small file takes."""
    extra: str | None = None
    """The library that it needs from the `office` extra."""


_KIB = 2**10
_MARKDOWN = Kind("from_markdown", "read_markdown", 8 * MIB, 16 * _KIB, seconds=0.000_2)
_TEXT = Kind("from_markdown", "read_plain_text", DOCUMENT_CHARACTERS, 16 * _KIB, seconds=0.000_02)
_HTML = Kind("from_html", "read_html", 16 * MIB, 16 * _KIB, seconds=0.001)
KINDS = {
    ".md": _MARKDOWN,
    ".markdown": _MARKDOWN,
    ".mdx": _MARKDOWN,
    ".txt": _TEXT,
    ".text": _TEXT,
    ".rst": Kind("from_rst", "read_rst", 2 * MIB, 8 * _KIB, seconds=0.005),
    ".html": _HTML,
    ".htm": _HTML,
    ".xhtml": _HTML,
    ".pdf": Kind("from_pdf", "read_pdf", 512 * MIB, extra="pypdfium2"),
    ".docx": Kind("from_docx", "read_docx", 512 * MIB),
}


@cache
def is_installed(kind: Kind) -> bool:
    return kind.extra is None or find_spec(kind.extra) is not None


class Addressing(Enum):
    URL = auto()
    NAME = auto()
    """A page's name or path, wherever it is, as in a wiki."""
    LABEL = auto()
    """A label that some page defines, as in Sphinx."""


class Link(Struct, frozen=True, gc=False):
    address: str
    text: str
    addressing: Addressing


class Page(Struct):
    title: str
    """Empty if it has none of its own."""
    text: str
    links: list[Link] = []
    fields: dict[str, Any] = {}
    """Its front matter, or the like."""
    labels: list[str] = []
    flaws: dict[str, str] = {}
    """For a note: what could not be read, and where in the file, if that is known."""


class UnreadableError(Exception):
    """A file that is left out, and counted. The message says why, and quotes none of it."""
