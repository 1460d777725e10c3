"""The rows of a file, whichever container holds them, and writing rows to one.

Each row that is read comes with its place, for errors.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Schema, listed
from graphrag.io.files import (
    JSON_SUFFIXES,
    YAML_SUFFIXES,
    Literal,
    check_size,
    first_lines,
    parse_json,
    read_bytes,
    read_data,
    read_lines,
    replace_lines,
    suffix_of,
    write_text,
)
from graphrag.io.records import Rows, field_key, is_vector
from graphrag.io.sheets import delimited_rows, guard_cell, workbook_rows

Row = dict[Any, Any]

_WRAPPERS = {  # the keys that a file's rows usually stand under, by the field that they need
    "text": ("documents", "docs", "corpus", "passages"),
    "query": ("queries", "questions", "examples", "samples"),
}
_ANY_WRAPPER = ("data", "items", "rows", "records")
_SAMPLE_ROWS = 20  # enough to tell a column of embeddings


def read_rows(path: Path, schema: Schema, most_bytes: int) -> Rows:
    """The rows as they are written, one at a time; `schema.record` reads the fields of each."""
    check_size(path, most_bytes)
    container = CONTAINERS.get(suffix_of(path))
    if container is None:
        raise InputError(f"{path}: can't tell the format; end its name in {', '.join(CONTAINERS)}")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty; check that it is the right file")
    return container(path, schema)


def _listed(path: Path, schema: Schema) -> Rows:
    """A row on each line, or all of them in one JSON or YAML value."""
    name = str(path)
    if is_json_lines(path):
        for number, line in enumerate(read_lines(path), 1):
            if not line.isspace():
                place = f"{name}, line {number}"
                yield place, parse_json(line, place, Literal)
        return
    data = read_data(path, limits.CORPUS_BYTES, Literal)
    if isinstance(data, dict):
        data = _unwrapped(data, schema, path)
    if not isinstance(data, list):
        raise InputError(f'{path}: expected a list of entries, each with its "{schema.needed}"')
    limits.check_rows(path, len(data))
    for number, row in enumerate(data, 1):
        yield f"{name}, entry {number}", row


def is_json_lines(path: Path) -> bool:
    """Tools mix up `.json` and `.jsonl`, so the first lines have a say."""
    lines = first_lines(path, 2)
    if suffix_of(path) == ".json":
        return len(lines) == 2 and all(line[0] + line[-1] == "{}" for line in lines)
    return suffix_of(path) not in YAML_SUFFIXES and not (lines and lines[0].startswith("["))


def _unwrapped(data: Row, schema: Schema, path: Path) -> list[Any]:
    """The rows in a map: under a usual key, as columns, as one row, as its list, or by id."""
    named = {field_key(key): value for key, value in data.items()}
    for key in (*_WRAPPERS.get(schema.needed, ()), *_ANY_WRAPPER):
        rows = named.get(key)
        if isinstance(rows, list) and key not in schema.headings[schema.needed]:
            return rows
        if isinstance(rows, dict) and not schema.has_needed([*data, *rows]):
            if inner := _only_list(rows, schema, path):
                return inner
            # LlamaIndex keeps the labels beside the questions, in a map by the same ids.
            beside = {n: m for n, m in named.items() if n in schema.known and isinstance(m, dict)}
            return [
                _keyed(id_, row, schema) | {n: m.get(id_) for n, m in beside.items()}
                for id_, row in rows.items()
            ]
    if schema.has_needed(data):
        return _transposed(data) or [data]
    if not schema.known.isdisjoint(named) and len(data) > 1 and (rows := _transposed(data)):
        return rows
    if (rows := _only_list(data, schema, path)) is not None:
        return rows
    return [_keyed(key, value, schema) for key, value in data.items()]


def _only_list(data: Row, schema: Schema, path: Path) -> list[Any] | None:
    """The one list that can be the rows, whatever its key. None for a map from id to row."""
    lists = dict(_lists(data, schema))
    tables = {key: rows for key, rows in lists.items() if rows and isinstance(rows[0], dict)}
    if not tables and lists.keys() == data.keys() and all(len(v) == 1 for v in lists.values()):
        return None  # keys, each with its one text
    fitting = {key: rows for key, rows in tables.items() if schema.has_needed(rows[0])}
    if len(found := fitting or tables or lists) == 1:
        return next(iter(found.values()))
    if not found or (not tables and schema.needed == "text"):  # titles, each with its sentences
        return None
    raise InputError(
        f'{path} has several lists ({listed(found)}); name that of the rows "data"'
        + (
            f", or if they are columns, give {schema.option} {schema.needed}=NAME"
            if schema.option
            else ""
        )
    )


def _lists(data: Row, schema: Schema) -> Iterator[tuple[str, list[Any]]]:
    """The lists of a map, and the lists of objects one level down, unless that level is rows."""
    maps = {key: value for key, value in data.items() if isinstance(value, dict)}
    if any(map(schema.has_needed, maps.values())):
        maps = {}
    yield from ((key, value) for key, value in data.items() if isinstance(value, list))
    for outer, inner in maps.items():
        for key, value in inner.items():
            is_table = isinstance(value, list) and value and isinstance(value[0], dict)
            if is_table and (len(maps) == 1 or schema.has_needed(value[0])):
                yield f"{outer}.{key}", value


def _transposed(columns: dict[Any, Any]) -> list[Any]:
    """The rows of a table that pandas or Hugging Face wrote by column; none for any other map."""
    cells = [dict(enumerate(c)) if isinstance(c, list) else c for c in columns.values()]
    if not all(isinstance(column, dict) and column.keys() == cells[0].keys() for column in cells):
        return []
    return [{name: c[row] for name, c in zip(columns, cells, strict=True)} for row in cells[0]]


def _keyed(key: str, value: Any, schema: Schema) -> Row:
    needed, id_field = schema.needed, next(iter(schema.fields))
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return {"title": key, needed: "".join(value)}  # a title and its sentences
    return {id_field: key} | (value if isinstance(value, dict) else {needed: value})


def parquet_rows(path: Path, schema: Schema) -> Rows:
    """Columns of embeddings are never loaded."""
    import polars as pl

    source = path if path.suffix.lower() == ".parquet" else read_bytes(path)
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            limits.check_parquet(path, file)
        table = pl.scan_parquet(source, glob=False)
        columns = [
            column.name
            for column in table.head(_SAMPLE_ROWS).collect()
            if field_key(column.name) in schema.known
            or _text_bytes(column)
            or not any(is_vector(column.name, cell) for cell in column.to_list())
        ]
        rows = table.select(pl.selectors.by_name(columns)).collect().fill_nan(None)
        size = sum(map(_text_bytes, rows))
        limits.check_unpacked(path, size, limits.CORPUS_BYTES, limits.ANY_CELL_BYTES)
        if not schema.is_optional and not schema.has_needed(columns):
            raise schema.missing(path, columns)
        name = str(path)
        for number, row in enumerate(rows.iter_rows(named=True), 1):
            yield f"{name}, row {number}", row
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        raise InputError(f"{path}: not a whole Parquet file; export it again") from error


def _text_bytes(column: Any) -> int:
    """The size of a column's texts once each row has its own copy. polars shares repeated ones."""
    import polars as pl

    if column.dtype == pl.Struct:
        return sum(map(_text_bytes, column.struct.unnest()))
    if column.dtype.is_nested():
        return _text_bytes(column.to_frame("items").explode("items").to_series())
    if column.dtype in (pl.Categorical, pl.Enum):
        return int(column.cat.len_bytes().cast(pl.Int64).sum())
    if column.dtype in (pl.String, pl.Binary):
        return int(column.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0


CONTAINERS: dict[str, Callable[[Path, Schema], Rows]] = {
    **dict.fromkeys((*JSON_SUFFIXES, *YAML_SUFFIXES), _listed),
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".xlsx": workbook_rows,
    ".parquet": parquet_rows,
}
TEXT_SUFFIXES = ("", ".txt", ".text")
WRITTEN = (".csv", ".tsv", *JSON_SUFFIXES, *YAML_SUFFIXES)
_NOT_IN_A_PLAIN_LIST = frozenset(",;|\n[{")


def copy_name(source: Path) -> str:
    """The name for a copy of a file's rows: its own, with a suffix added if we can't write that."""
    name = re.sub(r"(?i)\.gz$", "", source.name)
    if suffix_of(name) in (*WRITTEN, *TEXT_SUFFIXES):
        return name
    return name + (".jsonl" if suffix_of(name) == ".parquet" else ".csv")


def write_rows(path: Path, rows: list[dict[str, Any]], first: Sequence[str]) -> None:
    """Write JSON, JSON Lines or YAML if the suffix names one, and else a table.

    A table has the columns `first`, and after them any others that the rows have.
    """
    suffix = path.suffix.lower()
    if suffix == ".json":
        write_text(path, "[\n" + ",\n".join(f"  {_json(row)}" for row in rows) + "\n]\n")
    elif suffix in (".jsonl", ".ndjson"):
        replace_lines(path, (f"{_json(row)}\n" for row in rows))
    elif suffix in YAML_SUFFIXES:
        import yaml

        text = yaml.dump(rows, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False)
        write_text(path, text)
    else:
        header = [*first, *sorted({name for row in rows for name in row}.difference(first))]
        cells = ([as_cell(row.get(name, ""), name in first) for name in header] for row in rows)
        write_table(path, header, cells)


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]
) -> None:
    """Write CSV, or TSV if the name ends in `.tsv`. None is an empty cell.

    All text is quoted, since a spreadsheet may split a bare cell at a semicolon or a tab too.
    The byte order mark tells Excel that the file is UTF-8.
    """
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(
            file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
        writer.writerow(header)
        writer.writerows(
            [guard_cell(c) if c and isinstance(c, str) else c for c in row] for row in rows
        )


def as_cell(value: Any, holds_names: bool) -> str | float:
    """A list of names as `a, b` where that is unambiguous, and any other structure as JSON."""
    if isinstance(value, (str, int, float)):
        return value
    is_list = holds_names and isinstance(value, list)
    is_plain = is_list and _NOT_IN_A_PLAIN_LIST.isdisjoint("".join(value))
    return ", ".join(value) if is_plain else _json(value)


_json = json.JSONEncoder(ensure_ascii=False).encode
