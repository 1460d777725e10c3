"""The YAML or TOML at the top of a page's source."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.io.syntax import Literal, parse_yaml

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"[\w-]+ ?[:=]")


class Source(NamedTuple):
    body: str
    fields: dict[str, Any]
    flaw: str = ""


def read_source(path: Path) -> Source:
    """Dashes around anything but a map are mere rules."""
    text = read_text(path, limits.DOCUMENT_CHARACTERS)
    if not (front := _FRONT_MATTER.match(text)):
        return Source(text, {})
    written = front[2] or ""
    try:
        is_toml = front[1] == "+++"
        fields = tomllib.loads(written) if is_toml else parse_yaml(written or "{}", "", Literal)
    except (InputError, tomllib.TOMLDecodeError, RecursionError):
        flaw = "front matter that is not valid was read as text" if _FIELD.match(written) else ""
        return Source(text, {}, flaw)
    return Source(text[front.end() :], fields) if isinstance(fields, dict) else Source(text, {})
