"""The rows of a file, whichever container holds them. Each comes with its place, for errors."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.records import Fields, field_key
from graphrag.formats.syntax import YAML_SUFFIXES, parse_json, read_data, read_lines

Rows = Iterator[tuple[str, Any]]

_WRAPPERS = ("documents", "docs", "corpus", "passages", "queries", "questions", "data", "items")
HEADER_WITHIN = 30  # lines
_SEPARATORS = ",\t;|"


def read_rows(path: Path, fields: Fields, needed: str, most_bytes: int) -> Rows:
    """`needed` is the field without which a row means nothing; it marks a table's header."""
    limits.check_file(path, most_bytes)
    container = CONTAINERS.get(path.suffix.lower())
    if container is None:
        raise InputError(f"{path}: can't tell the format; end its name in {', '.join(CONTAINERS)}")
    return container(path, fields, needed)


def _listed(path: Path, fields: Fields, needed: str) -> Rows:
    """A row on each line; or a list, a list under a usual key, or a map from id to row."""
    if _is_json_lines(path):
        for number, line in enumerate(read_lines(path), 1):
            if not line.isspace():
                place = f"{path}, line {number}"
                yield place, parse_json(line, place)
        return
    data = read_data(path, limits.CORPUS_BYTES)
    if isinstance(data, dict):
        named = {field_key(key): value for key, value in data.items()}
        lists = [named[key] for key in _WRAPPERS if isinstance(named.get(key), list)]
        if lists or not named.keys().isdisjoint(fields[needed]):
            data = lists[0] if lists else [data]
        else:
            data = [_keyed(key, value, fields, needed) for key, value in data.items()]
    if not isinstance(data, list):
        raise InputError(f'{path}: expected a list of entries, each with its "{needed}"')
    for number, row in enumerate(data, 1):
        yield f"{path}, entry {number}", row


def _keyed(key: str, value: Any, fields: Fields, needed: str) -> Any:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return {"title": key, needed: "".join(value)}  # a title and its sentences
    return {next(iter(fields)): key} | (value if isinstance(value, dict) else {needed: value})


def _is_json_lines(path: Path) -> bool:
    """Tools mix up `.json` and `.jsonl`, so the first lines have a say."""
    lines = [line.strip() for line in islice(filter(str.strip, read_lines(path)), 2)]
    if path.suffix.lower() == ".json":
        return len(lines) == 2 and all(line[0] + line[-1] == "{}" for line in lines)
    return path.suffix.lower() not in YAML_SUFFIXES and not "".join(lines).startswith("[")


def parquet_rows(path: Path, fields: Fields, needed: str) -> Rows:
    import polars as pl

    wanted = set(chain.from_iterable(fields.values()))
    try:
        table = pl.scan_parquet(path, glob=False)
        columns = [name for name in table.collect_schema() if field_key(name) in wanted]
        rows = table.select(pl.selectors.by_name(columns)).collect().fill_nan(None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: not a whole Parquet file; export it again") from error
    if not any(field_key(name) in fields[needed] for name in columns):
        raise _no_column(path, fields, needed)
    for number, row in enumerate(rows.iter_rows(named=True), 1):
        yield f"{path}, row {number}", row


def delimited_rows(path: Path, fields: Fields, needed: str) -> Rows:
    """CSV or TSV. The header settles the separator; titles above it and empty rows are skipped."""
    csv.field_size_limit(2 * limits.DOCUMENT_CHARACTERS)
    above, separator, header = _find_header(path, fields, needed)
    quoting: Any = (
        csv.QUOTE_NONE if separator == "\t" and not _quotes_pair(path, above) else csv.QUOTE_MINIMAL
    )
    lines = islice(read_lines(path), above + 1, None)
    reader = csv.reader(
        lines, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
    )
    fewest = 1 + min(at for at, name in enumerate(header) if field_key(name) in fields[needed])
    place = f"{path}, line {above + 2}"
    try:
        for cells in reader:
            if any(map(str.strip, cells[len(header) :])):
                raise InputError(
                    f"{place}: {len(cells)} cells under {len(header)} columns; "
                    f"put quotes around text that holds {separator!r}"
                )
            if any(map(str.strip, cells)) and cells != header:
                if len(cells) < fewest:
                    raise InputError(f'{place}: the row ends before its "{needed}"; complete it')
                yield place, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            place = f"{path}, line {above + reader.line_num + 2}"
    except csv.Error as error:
        raise InputError(
            f'{place}: a quote is out of place ({error}); write one inside text as ""'
        ) from error


def _find_header(path: Path, fields: Fields, needed: str) -> tuple[int, str, list[str]]:
    """The early line, and the separator, that give the most known column names."""
    known = set(chain.from_iterable(fields.values()))
    found = []
    for number, line in enumerate(islice(read_lines(path), HEADER_WITHIN)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            keys = [field_key(cell) for cell in cells]
            if not set(keys).isdisjoint(fields[needed]):
                found.append((len(known.intersection(keys)), number, separator, cells))
    if not found:
        raise _no_column(path, fields, needed)
    _, number, separator, header = max(found, key=lambda option: option[0])
    used = [key for key in map(field_key, header) if key in known]
    if len(set(used)) < len(used):
        raise InputError(
            f'{path}, line {number + 1}: two columns are named "{max(used, key=used.count)}"; '
            "rename one"
        )
    return number, separator if len(header) > 1 else "\t", header


def _quotes_pair(path: Path, above: int) -> bool:
    """Spreadsheets quote tab-separated cells. Most programs leave a quote as mere text."""
    try:
        return all(
            True
            for _ in csv.reader(islice(read_lines(path), above, None), delimiter="\t", strict=True)
        )
    except csv.Error:
        return False


def _no_column(path: Path, fields: Fields, needed: str) -> InputError:
    return InputError(
        f"{path}: no column is named {' or '.join(fields[needed])}; add a header that has one"
    )


CONTAINERS: dict[str, Callable[[Path, Fields, str], Rows]] = {
    ".json": _listed,
    ".jsonl": _listed,
    ".ndjson": _listed,
    ".yaml": _listed,
    ".yml": _listed,
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".parquet": parquet_rows,
}
