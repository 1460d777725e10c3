"""The rows of a file, whichever container holds them. Each comes with its place, for errors."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.delimited import delimited_rows
from graphrag.formats.fields import Fields, Rows, field_key, known_names, no_column
from graphrag.formats.metadata import is_vector
from graphrag.formats.streams import check_size, read_bytes, read_lines, suffix_of
from graphrag.formats.syntax import YAML_SUFFIXES, Literal, parse_json, read_data
from graphrag.formats.workbooks import workbook_rows

_WRAPPERS = {  # the keys that a file's rows may stand under, by the field that they need
    "text": ("documents", "docs", "corpus", "passages"),
    "query": ("queries", "questions", "examples", "samples"),
}
_ANY_WRAPPER = ("data", "items", "rows", "records")
_SAMPLE_ROWS = 20  # enough to tell a column of embeddings


def read_rows(path: Path, fields: Fields, needed: str, most_bytes: int) -> Rows:
    """`needed` is the field without which a row means nothing; it marks a table's header."""
    check_size(path, most_bytes)
    container = CONTAINERS.get(suffix_of(path))
    if container is None:
        raise InputError(f"{path}: can't tell the format; end its name in {', '.join(CONTAINERS)}")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty; check that it is the right file")
    return container(path, fields, needed)


def _listed(path: Path, fields: Fields, needed: str) -> Rows:
    """A row on each line, or all of them in one JSON or YAML value."""
    if is_json_lines(path):
        name = str(path)
        for number, line in enumerate(read_lines(path), 1):
            if not line.isspace():
                place = f"{name}, line {number}"
                yield place, parse_json(line, place, Literal)
        return
    data = read_data(path, limits.CORPUS_BYTES, Literal)
    if isinstance(data, dict):
        data = _unwrapped(data, fields, needed)
    if not isinstance(data, list):
        raise InputError(f'{path}: expected a list of entries, each with its "{needed}"')
    for number, row in enumerate(data, 1):
        yield f"{path}, entry {number}", row


def _unwrapped(data: dict[Any, Any], fields: Fields, needed: str) -> list[Any]:
    """The rows in a map: under a usual key, as columns, as one row, or each under its id."""
    named = {field_key(key): value for key, value in data.items()}
    for key in (*_WRAPPERS.get(needed, ()), *_ANY_WRAPPER):
        rows = named.get(key)
        if isinstance(rows, list):
            return rows
        if isinstance(rows, dict) and not any(_is_row(m, fields, needed) for m in (data, rows)):
            # LlamaIndex keeps the labels beside the questions, in a map by the same ids.
            known = known_names(fields)
            beside = {n: m for n, m in named.items() if n in known and isinstance(m, dict)}
            return [
                _keyed(id_, row, fields, needed) | {n: m.get(id_) for n, m in beside.items()}
                for id_, row in rows.items()
            ]
    if _is_row(data, fields, needed):
        return _transposed(data) or [data]
    return [_keyed(key, value, fields, needed) for key, value in data.items()]


def _is_row(data: dict[Any, Any], fields: Fields, needed: str) -> bool:
    return any(field_key(key) in fields[needed] for key in data)


def _transposed(columns: dict[Any, Any]) -> list[Any]:
    """The rows of a table that pandas or Hugging Face wrote by column; none for any other map."""
    cells = [dict(enumerate(c)) if isinstance(c, list) else c for c in columns.values()]
    if not all(isinstance(column, dict) and column.keys() == cells[0].keys() for column in cells):
        return []
    return [{name: c[row] for name, c in zip(columns, cells, strict=True)} for row in cells[0]]


def _keyed(key: str, value: Any, fields: Fields, needed: str) -> dict[Any, Any]:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return {"title": key, needed: "".join(value)}  # a title and its sentences
    return {next(iter(fields)): key} | (value if isinstance(value, dict) else {needed: value})


def is_json_lines(path: Path) -> bool:
    """Tools mix up `.json` and `.jsonl`, so the first lines have a say."""
    lines = [line.strip() for line in islice(filter(str.strip, read_lines(path)), 2)]
    if suffix_of(path) == ".json":
        return len(lines) == 2 and all(line[0] + line[-1] == "{}" for line in lines)
    return suffix_of(path) not in YAML_SUFFIXES and not "".join(lines).startswith("[")


def parquet_rows(path: Path, fields: Fields, needed: str) -> Rows:
    """Columns of embeddings are never loaded."""
    import polars as pl

    try:
        source = path if path.suffix.lower() == ".parquet" else read_bytes(path)
        table = pl.scan_parquet(source, glob=False)
        sample, known = table.head(_SAMPLE_ROWS).collect(), known_names(fields)
        columns = [
            column.name
            for column in sample
            if field_key(column.name) in known
            or not any(is_vector(column.name, cell) for cell in column.to_list())
        ]
        rows = table.select(pl.selectors.by_name(columns)).collect().fill_nan(None)
        if not any(field_key(name) in fields[needed] for name in columns):
            raise no_column(path, fields, needed)
        for number, row in enumerate(rows.iter_rows(named=True), 1):
            yield f"{path}, row {number}", row
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: not a whole Parquet file; export it again") from error


CONTAINERS: dict[str, Callable[[Path, Fields, str], Rows]] = {
    ".json": _listed,
    ".jsonl": _listed,
    ".ndjson": _listed,
    ".yaml": _listed,
    ".yml": _listed,
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".xlsx": workbook_rows,
    ".parquet": parquet_rows,
}
