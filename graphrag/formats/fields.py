"""A row of any table or JSON file, read by the usual names of its fields."""

import ast
import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.syntax import parse_json, parse_yaml
from graphrag.hashing import hash_value
from graphrag.model import plain_key

Fields = Mapping[str, tuple[str, ...]]
"""Each field, and the names that it goes by, in order of preference."""
Rows = Iterator[tuple[str, Any]]
"""Each row of a file, after its place."""

_NAMES_SHOWN = 3
_PYTHON_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_PYTHON_STRINGS = re.compile(rf"\[\s*{_PYTHON_STRING}(?:[\s,]+{_PYTHON_STRING})*+\s*\]")


@lru_cache(maxsize=1024)
def field_key(name: object) -> str:
    """`Doc ID`, `doc-id` and `docId` are one name."""
    return plain_key(str(name)).replace("_", "")


def known_names(fields: Fields) -> set[str]:
    return {name for names in fields.values() for name in names}


def no_column(place: object, fields: Fields, needed: str) -> InputError:
    names = ", ".join(fields[needed][:_NAMES_SHOWN])
    return InputError(f"{place}: no column is named {names} or the like; add a header that has one")


def whole_characters(text: str) -> str:
    """JSON can hold half of a surrogate pair, as where an emoji was cut off."""
    return str(text) if text.isascii() else text.encode(errors="replace").decode()


def content_id(title: str, text: str) -> str:
    """An id for a passage that has none. Spacing makes no difference to it."""
    return f"{title}#{hash_value(''.join(text.split()))[:10]}"


def quoted_title(reference: str) -> str | None:
    """The title in an id that `content_id` made; None for any other id."""
    made = re.fullmatch(r"(?s)(.*)#[0-9a-f]{10}", reference)
    return made[1] if made else None


class Record:
    def __init__(self, values: Any, fields: Fields, place: str) -> None:
        self.place, self.fields = place, fields
        if not isinstance(values, dict):
            self.fail(f"expected named fields, not {_brief(values)}; write an object")
        self.written: dict[Any, Any] = values
        self.values = {field_key(name): value for name, value in values.items()}

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"{self.place}: {problem}")

    def has(self, field: str) -> bool:
        return not self.values.keys().isdisjoint(self.fields[field])

    def get(self, field: str) -> Any:
        """The value under the field's first name that is there; None if that is empty."""
        for name in self.fields[field]:
            if name in self.values:
                return None if self.values[name] == "" else self.values[name]
        return None

    def filled(self, field: str) -> str | None:
        """The field's first name that holds something, such as `body` beside an empty `text`."""
        for name in self.fields[field]:
            value = self.values.get(name)
            is_blank = isinstance(value, str) and (not value or value.isspace())
            if value is not None and not is_blank:
                return name
        return None

    def unread(self, read: Collection[str | None]) -> list[tuple[Any, Any]]:
        """The names, as written, and the values of the fields besides those."""
        return [item for item in self.written.items() if field_key(item[0]) not in read]

    def text(self, field: str, most: int) -> str:
        name = self.filled(field)
        return self.as_text(self.values[name] if name else self.get(field), field, most)

    def name(self, field: str) -> str:
        return self.as_name(self.get(field), field)

    def names(self, field: str) -> list[str]:
        """A list, or one text with commas, semicolons or bars between the items. No repeats."""
        return self.as_names(self.structure(field), field)

    def as_names(self, items: Any, field: str) -> list[str]:
        if isinstance(items, str):
            items = re.split(r"[,;|\n]", items)
        elif not isinstance(items, list):
            items = [items]
        flat = (one for item in items for one in (item if isinstance(item, list) else [item]))
        names = (item.get("name", item) if isinstance(item, dict) else item for item in flat)
        return list(filter(None, dict.fromkeys(self.as_name(name, field) for name in names)))

    def structure(self, field: str) -> Any:
        """The value, parsed if it is a list or a map that was written into one cell."""
        return self.as_structure(self.get(field), field)

    def as_structure(self, value: Any, field: str) -> Any:
        if isinstance(value, str) and value.strip()[:1] + value.strip()[-1:] in ("[]", "{}"):
            return _parse_cell(value.strip(), f'{self.place}, "{field}"')
        return [] if value is None else value

    def as_name(self, value: Any, field: str) -> str:
        return self.as_text(value, field, limits.NAME_CHARACTERS).strip()

    def as_text(self, value: Any, field: str, most: int) -> str:
        if isinstance(value, str):
            if len(value) > most:
                self.fail(
                    f'"{field}" has {len(value):,} characters, over the limit of {most:,}; '
                    "shorten or split it"
                )
            return whole_characters(value)
        if isinstance(value, (list, dict, bytes)):
            self.fail(f'"{field}" should be text, not {_brief(value)}')
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float) and value.is_integer():  # a column of ids with a gap in it
            return str(int(value))
        return "" if value is None else str(value)

    def grade(self, value: Any) -> int:
        try:
            grade = float(self.as_name(value, "grade").replace(",", "."))
        except ValueError:
            grade = math.nan
        if not grade.is_integer() or abs(grade) > limits.WEIGHT:
            self.fail(f"the grade {_brief(value)} is not a whole number; use 0, 1, 2 and so on")
        return int(grade)


def _parse_cell(cell: str, place: str) -> Any:
    """JSON; or a list of strings as pandas and numpy print one; or the like without quotes."""
    with suppress(InputError):
        return parse_json(cell, place)
    if _PYTHON_STRINGS.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in re.findall(_PYTHON_STRING, cell)]
    return parse_yaml(cell, place)


def _brief(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return "a list" if isinstance(value, list) else "an object"
    return f"{value!r:.40}"
