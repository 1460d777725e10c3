"""A row of any table, and its cells as texts, names, lists, grades and metadata."""

import ast
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from os import PathLike, fspath
from typing import Any, NoReturn, TypeVar
from unicodedata import normalize

import msgspec

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import Literal, parse_json, parse_yaml
from graphrag.model import Grade, plain_key

Rows = Iterator[tuple[str, Any]]
"""Each row of a file, after its place."""
Fields = Mapping[str, tuple[str, ...]]
"""Each field, and the names that it goes by, in order of preference."""

_THOUSANDS = re.compile(r"[.,]\d{3}$")  # 1.000 and 1,000 may each be one or a thousand
_EXACT_UP_TO = 2**53
_PYTHON_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_PYTHON_STRINGS = re.compile(rf"\[\s*{_PYTHON_STRING}(?:[\s,]+{_PYTHON_STRING})*+\s*\]")


@lru_cache(maxsize=1024)
def field_key(name: object) -> str:
    """`Doc ID`, `doc-id` and `docId` are one name."""
    return plain_key(str(name)).replace("_", "")


def known_names(fields: Fields) -> set[str]:
    return {name for names in fields.values() for name in names}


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


class Joined(tuple[Any, ...]):
    """The cells of several columns that are read as one field."""


class Record:
    """One row. Each method reads a field in one way, or fails with the row's place."""

    __slots__ = ("fields", "place", "values", "written")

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
            if not _is_blank(self.values.get(name)):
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
        if isinstance(items, Joined):
            items = [self.as_names(self.as_structure(cell, field), field) for cell in items]
        elif isinstance(items, str):
            items = re.split(r"[,;|\n]", items, maxsplit=limits.LIST_ITEMS)
        flat = self._flattened(items if isinstance(items, list) else [items], field)
        names = (item.get("name", item) if isinstance(item, dict) else item for item in flat)
        return list(filter(None, dict.fromkeys(self.as_name(name, field) for name in names)))

    def structure(self, field: str) -> Any:
        """The value, parsed if it is a list or a map that was written into one cell."""
        return self.as_structure(self.get(field), field)

    def as_structure(self, value: Any, field: str) -> Any:
        if isinstance(value, str) and value.strip()[:1] + value.strip()[-1:] in ("[]", "{}"):
            parsed = _literal(value)  # or else the like without quotes, such as [a, b]
            return parse_yaml(value, f'{self.place}, "{field}"') if parsed is value else parsed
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
        if isinstance(value, Joined):
            cells = self._flattened(value, field)
            texts = filter(None, (self.as_text(cell, field, most).strip() for cell in cells))
            return self.as_text(("\n\n" if field == "text" else " ").join(texts), field, most)
        if isinstance(value, (list, dict, bytes)):
            self.fail(f'"{field}" should be text, not {_brief(value)}')
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float) and value.is_integer():  # a column of ids with a gap in it
            return str(int(value))
        return "" if value is None else str(value)

    def items(self, field: str) -> list[Any]:
        """A list's items, or one value alone. Unlike `names`, it never splits a text."""
        value = self.get(field)
        cells = map(_literal, value if isinstance(value, Joined) else [value])
        return [item for item in self._flattened(cells, field) if not _is_blank(item)]

    def _flattened(self, cells: Iterable[Any], field: str) -> list[Any]:
        items: list[Any] = []
        for cell in cells:
            items += cell if isinstance(cell, list) else [cell]
            if len(items) > limits.LIST_ITEMS:
                self.fail(f'"{field}" is over the limit of {limits.LIST_ITEMS:,} items; shorten it')
        return items

    def grade(self, value: Any) -> Grade:
        """A number, or the mean of a list of them."""
        if isinstance(value, list) and (grades := [v for v in value if not _is_blank(v)]):
            return mean_grade([self.grade(self.as_name(grade, "grade")) for grade in grades])
        grade = number_in(self.as_name(value, "grade"))
        if grade is None or abs(grade) > limits.WEIGHT:
            self.fail(f"the grade {_brief(value)} is not a number; use 0, 1, 2 or a fraction")
        return int(grade) if grade.is_integer() else grade

    def whole_number(self, field: str, least: int) -> int | None:
        """None for an empty cell."""
        if not (written := self.name(field)):
            return None
        number = None if _THOUSANDS.search(written) else number_in(written)
        if number is None or not number.is_integer() or not least <= number <= _EXACT_UP_TO:
            self.fail(f'"{field}" is {_brief(written)}; write a whole number of {least} or more')
        return int(number)


def number_in(cell: Any) -> float | None:
    """The finite number that a cell holds, with a decimal point or comma; else None."""
    try:
        number = float(normalize("NFKC", str(cell)).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def mean_grade(grades: Collection[Grade]) -> Grade:
    """Several judges' grades as one. If they agree, it is exactly their grade."""
    mean = max(grades) if min(grades) == max(grades) else math.fsum(grades) / len(grades)
    return int(mean) if float(mean).is_integer() else mean


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and (not value or value.isspace()))


def _literal(cell: Any) -> Any:
    """A list or a map in a cell, as JSON or as pandas and numpy print one; else the cell."""
    if not isinstance(cell, str) or cell.strip()[:1] + cell.strip()[-1:] not in ("[]", "{}"):
        return cell
    text = cell.strip()
    with suppress(InputError):
        return parse_json(text, "", Literal)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        if _PYTHON_STRINGS.fullmatch(text):  # numpy puts no commas between them
            return [ast.literal_eval(item) for item in re.findall(_PYTHON_STRING, text)]
        if text.startswith(("[{'", "{'")) and len(text) <= limits.MIB:
            return ast.literal_eval(text)
    return cell


def _brief(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return "a list" if isinstance(value, list) else "an object"
    return f"{value!r:.40}"


VECTOR_LENGTH = 32  # a list of this many fractions is an embedding, whatever its name
_VECTOR_NAME = re.compile("(?i)embedding|vector")
_DEPTH = 16


def metadata_of(fields: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Keys stay as written. The fields of one named `metadata` join the others."""
    own, nested = {}, {}
    for key, written in fields:
        name = whole_characters(str(key).strip())
        value = _json_value(name, parsed_cell(written), _DEPTH)
        if isinstance(value, dict) and field_key(name) == "metadata":
            nested = value
        elif name and value not in (None, "", [], {}):
            own[name] = value
    return {key: value for key, value in nested.items() if value is not None} | own


def json_value(value: Any) -> Any:
    """A cell as a value that JSON can hold, as metadata has it."""
    return _json_value("", parsed_cell(value), _DEPTH)


def is_vector(name: str, value: Any) -> bool:
    if not isinstance(value, list) or not value or not isinstance(value[0], (float, int, Literal)):
        return False
    is_long = len(value) >= VECTOR_LENGTH
    return bool(_VECTOR_NAME.search(name)) or (is_long and any("." in str(n) for n in value))


def parsed_cell(cell: Any) -> Any:
    """A list or a map that was written into one cell as JSON. Any other value stays as it is."""
    if isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _json_value(name: str, value: Any, depth: int) -> Any:
    """None for what is left out: embeddings, bytes, and whatever lies deeper than `depth`."""
    if isinstance(value, Literal):
        value = json.loads(value.lower())
    if isinstance(value, str):
        return whole_characters(value.strip())
    if value is None or isinstance(value, bytes) or not depth or is_vector(name, value):
        return None
    if isinstance(value, int):
        return value if value.bit_length() < 64 else str(value)
    if isinstance(value, (float, Decimal)):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list):
        return [_json_value(name, item, depth - 1) for item in value]
    if isinstance(value, dict):
        named = ((whole_characters(str(key)), item) for key, item in value.items())
        return {key: _json_value(key, item, depth - 1) for key, item in named}
    return value.isoformat() if isinstance(value, (date, time)) else str(value)


Model = TypeVar("Model", bound=msgspec.Struct)

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def given_rows(rows: Any, name: str) -> Rows:
    """Each item with its place. A dict comes as it would from a JSON file."""
    if hasattr(rows, "columns"):  # a data frame, of polars or of pandas
        rows = rows.to_dicts() if hasattr(rows, "to_dicts") else rows.to_dict("records")
    if isinstance(rows, (str, bytes, Mapping)) or not isinstance(rows, Iterable):
        raise InputError(f"{name} should be a list, not of type {type(rows).__name__}")
    for number, row in enumerate(rows):
        place = f"{name}[{number}]"
        if not isinstance(row, msgspec.Struct) and not _is_flat(row):
            row = _builtins(row, place)
        yield place, row


def typed(value: Model, place: str) -> Model:
    """The value with each field of its declared type, which a constructor doesn't check."""
    try:
        return msgspec.convert(_builtins(value, place), type(value))
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise InputError(f"{place}: {problem}; correct that {type(value).__name__}") from error


def _is_flat(row: Any) -> bool:
    return type(row) is dict and _AS_THEY_ARE.issuperset(map(type, row.values()))


def _builtins(value: Any, place: str) -> Any:
    try:
        return _with_lists(msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=_plain))
    except (TypeError, RecursionError) as error:
        raise InputError(f"{place}: {error}; use text, numbers, lists and dicts") from error


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"can't read a value of type {type(value).__name__}")


def _with_lists(value: Any) -> Any:
    """Tuples become lists, and NaN, which is pandas' empty cell, becomes None."""
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_lists(item) for item in value]
    return None if value != value else value
