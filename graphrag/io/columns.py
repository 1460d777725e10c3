"""Which column of a table holds which field: by its usual names, or as `--columns` says."""

from collections.abc import Iterable, Mapping
from typing import Any

from graphrag.errors import InputError, some
from graphrag.io.records import Fields, Joined, Record, field_key, known_names, parsed_cell

Columns = Mapping[str, str]
"""For a field, the column that holds it. `a+b` joins two, `a.b` is nested, and "" is none."""

_COLUMNS_SHOWN = 20
_ABSENT: Any = object()


def parse_columns(text: str | None) -> dict[str, str]:
    """The mapping that an option such as `query=input,text=summary+steps` stands for."""
    columns: dict[str, str] = {}
    for pair in filter(str.strip, (text or "").split(",")):
        field, equals, column = map(str.strip, pair.partition("="))
        if not field or not equals:
            raise InputError(
                f'"{pair.strip()}" names no column for a field; write field=column, '
                "with commas between the pairs and + between columns to join"
            )
        if field in columns:
            raise InputError(
                f'"{field}" is given two columns; write {field}=one+other to join them'
            )
        columns[field] = column
    return columns


def listed(names: Iterable[Any]) -> str:
    """Columns' names for a message."""
    quoted = (f'"{str(name).strip():.60}"' for name in names if str(name).strip())
    return some(dict.fromkeys(quoted), _COLUMNS_SHOWN) or "none"


class Schema:
    """The fields that a reader wants of each row, and the columns that hold them.

    `needed` is the field without which a row means nothing. `columns` is what the user gave with
    `option`: it takes the place of a field's usual names, and a column that it names alone is read
    as nothing else. `families` are fields that take a key, as in `where.product`. With
    `is_optional`, a table may lack the needed column, and the reader does without it.
    """

    def __init__(
        self,
        fields: Fields,
        needed: str,
        option: str = "",
        columns: Columns | None = None,
        families: tuple[str, ...] = (),
        is_optional: bool = False,
    ) -> None:
        self.needed, self.option = needed, option
        self.columns = _checked(columns or {}, fields, option, families)
        self.is_optional = is_optional and needed not in self.columns
        taken = set(map(field_key, self.columns.values()))
        usual = {f: tuple(n for n in names if n not in taken) for f, names in fields.items()}
        self.fields = usual | {field: (_slot(field),) for field in self.columns}
        """As a `Record` takes them."""
        self.headings = usual | {f: _headings(column) for f, column in self.columns.items()}
        """For each field, the keys of the names that it may stand under in a header."""
        self.known = known_names(self.headings)
        self._unseen = {column for column in self.columns.values() if column}
        self._seen_parts: set[str] = set()
        self._seen_names: dict[Any, None] = {}

    def has_needed(self, names: Iterable[Any]) -> bool:
        """Whether one of a header's names, or of a row's keys, is that of the needed column."""
        return any(field_key(name) in self.headings[self.needed] for name in names)

    def reject(self, error: InputError) -> None:
        """Called for a row that can't be split into its cells. A log goes on without it."""
        raise error

    def record(self, row: Any, place: str) -> Record:
        record = Record(row, self.fields, place)
        for field, column in self.columns.items():
            if column:
                record.values[_slot(field)] = self._value(row, column)
        if self._unseen:
            self._seen_names |= dict.fromkeys(row)
        return record

    def check_columns(self, source: object) -> None:
        """After the last row, refuse a column that was named and that no row had."""
        for field, column in self.columns.items():
            if column in self._unseen:
                raise self.missing(source, self._seen_names, field)

    def missing(self, place: object, found: Iterable[Any], field: str | None = None) -> InputError:
        """The error for a table that lacks a field's column, with the columns that it has."""
        field = field or self.needed
        if column := self.columns.get(field):
            parts = (part for part in column.split("+") if part not in self._seen_parts)
            problem = f'no column is named "{next(parts, column).strip()}"'
            remedy = f"correct {field}={column} in {self.option}"
        else:
            problem = f"no column is named {field} or the like"
            remedy = f"say which holds it with {self.option} {field}=NAME"
        if not self.option:
            remedy = "add a header that has one"
        return InputError(f"{place}: {problem} (found: {listed(found)}); {remedy}")

    def _value(self, row: dict[Any, Any], column: str) -> Any:
        value = _lookup(row, column)
        if value is _ABSENT and "+" in column:
            parts = {part: _lookup(row, part) for part in column.split("+")}
            present = {part: cell for part, cell in parts.items() if cell is not _ABSENT}
            self._seen_parts.update(present)
            if self._seen_parts.issuperset(parts):
                self._unseen.discard(column)
            return Joined(present.values())
        if value is _ABSENT:
            return None
        self._unseen.discard(column)
        return value


def _checked(
    columns: Columns, fields: Fields, option: str, families: tuple[str, ...]
) -> dict[str, str]:
    """The columns under their fields' own names, so that `question=input` is `query=input`."""
    if not isinstance(columns, Mapping):
        raise InputError(f'{option} is {columns!r}; give a map, such as {{"title": "name"}}')
    own = {name: field for field, names in fields.items() for name in names}
    checked = {}
    for written, column in columns.items():
        family, _, key = str(written).strip().partition(".")
        if key and field_key(family) in families:
            field = f"{field_key(family)}.{key}"
        elif not (field := own.get(field_key(written), "")):
            choices = ", ".join([*fields, *(f"{family}.NAME" for family in families)])
            raise InputError(f'{option}: there is no field "{written}"; use {choices}')
        checked[field] = "" if column is None else str(column).strip()
    return checked


def _slot(field: str) -> str:
    """Where a record keeps a named column's value. No column's own key has a space in it."""
    return f" {field}"


def _headings(column: str) -> tuple[str, ...]:
    """The name as a whole, each column that it joins, and each that those may be nested in."""
    steps = [part.split(".") for part in column.split("+")]
    outer = (".".join(path[: depth + 1]) for path in steps for depth in range(len(path)))
    return tuple(filter(None, dict.fromkeys(map(field_key, (column, *outer)))))


def _lookup(value: Any, path: str) -> Any:
    """What a dotted name reaches. Keys may have dots of their own, as OpenTelemetry's do.

    In a list, a number picks one item (-1 is the last), and a name picks that field of each.
    """
    value = parsed_cell(value)
    if isinstance(value, list):
        step, _, rest = path.strip().partition(".")
        if not step.removeprefix("-").isdecimal():
            found = [item for item in (_lookup(i, path) for i in value) if item is not _ABSENT]
            return found or _ABSENT
        if not -len(value) <= int(step) < len(value):
            return _ABSENT
        return _lookup(value[int(step)], rest) if rest else value[int(step)]
    if not isinstance(value, dict):
        return _ABSENT
    if path in value:
        return value[path]
    by_key = {field_key(name): cell for name, cell in value.items()}
    if field_key(path) in by_key:
        return by_key[field_key(path)]
    steps = path.split(".")
    for depth in range(1, len(steps)):
        outer = by_key.get(field_key(".".join(steps[:depth])))
        if (inner := _lookup(outer, ".".join(steps[depth:]))) is not _ABSENT:
            return inner
    return _ABSENT
