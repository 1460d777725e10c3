"""Writing a question file for people to edit, which `read_queries` reads back as it was."""

import json
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.formats.syntax import write_text
from graphrag.formats.writing import write_table
from graphrag.model import Query

Row = dict[str, Any]

_COLUMNS = ("label", "query", "cluster", "tags", "relevant")
_NOT_IN_A_PLAIN_LIST = frozenset(",;|\n[{")


def write_queries(path: str | PathLike[str], queries: Sequence[Query]) -> None:
    """Write the queries in the format that the file's suffix names, over any file that is there."""
    path = Path(path)
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: can't write that format; end its name in {', '.join(_WRITERS)}")
    try:
        write(path, [_row(query, number) for number, query in enumerate(queries, 1)])
    except OSError as error:
        raise InputError(f"{path} can't be written ({error.strerror}); choose another") from error


def _row(query: Query, number: int) -> Row:
    """The fields that have a value, each in its simplest form."""
    is_graded = any(grade != 1 for grade in query.relevant.values())
    fields = {
        "label": None if query.numbered and query.label == f"q{number}" else query.label,
        "query": query.query,
        "cluster": query.cluster,
        "tags": list(query.tags),
        "relevant": dict(query.relevant) if is_graded else list(query.relevant),
        "alternatives": [list(ids) for ids in query.alternatives],
    }
    if query.quotes and query.relevant == dict.fromkeys(query.quotes, 1):
        # Those ids only stand for the quoted passages, and reading makes them again.
        fields |= {"relevant": None, "reference_contexts": list(query.quotes.values())}
    return {name: value for name, value in fields.items() if value}


def _write_table(path: Path, rows: list[Row]) -> None:
    header = [*_COLUMNS, *sorted({name for row in rows for name in row}.difference(_COLUMNS))]
    write_table(path, header, ([_cell(name, row.get(name, "")) for name in header] for row in rows))


def _cell(column: str, value: Any) -> str:
    """A list of names as `a, b` where that is unambiguous, and any other structure as JSON."""
    if isinstance(value, str):
        return value
    is_list = column in _COLUMNS and isinstance(value, list)
    is_plain = is_list and _NOT_IN_A_PLAIN_LIST.isdisjoint("".join(value))
    return ", ".join(value) if is_plain else _json(value)


def _write_json(path: Path, rows: list[Row]) -> None:
    write_text(path, "[\n" + ",\n".join(f"  {_json(row)}" for row in rows) + "\n]\n")


def _write_json_lines(path: Path, rows: list[Row]) -> None:
    write_text(path, "".join(f"{_json(row)}\n" for row in rows))


def _write_yaml(path: Path, rows: list[Row]) -> None:
    import yaml

    write_text(path, yaml.dump(rows, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


_WRITERS: dict[str, Callable[[Path, list[Row]], None]] = {
    ".csv": _write_table,
    ".tsv": _write_table,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".yaml": _write_yaml,
    ".yml": _write_yaml,
}
