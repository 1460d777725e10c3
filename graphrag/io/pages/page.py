"""What each kind of markup is parsed into."""

from enum import Enum, auto
from typing import Any

from msgspec import Struct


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
    flaw: str = ""
    """What is wrong with it, for a note."""


class UnreadableError(Exception):
    """A file that is left out, and counted. The message says why, and quotes none of it."""
