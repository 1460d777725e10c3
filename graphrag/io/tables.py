"""The rows of a file, whichever container holds them. Each comes with its place, for errors."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import check_size, read_bytes, read_lines, read_zip, suffix_of
from graphrag.io.records import Fields, Rows, field_key, is_vector, known_names, no_column
from graphrag.io.syntax import YAML_SUFFIXES, Literal, parse_json, read_data, write_text

HEADER_WITHIN = 30  # lines


class Header(NamedTuple):
    end: int
    """How many lines come before the first row."""
    names: list[str]
    known: list[str]
    """The keys of those names that a reader knows."""
    separator: str = "\t"

    def row(self, cells: list[Any]) -> dict[str, Any]:
        """The cells by name. A short row has empty ones at its end."""
        texts = (unguard_cell(cell) if isinstance(cell, str) else cell for cell in cells)
        return dict.fromkeys(self.names, "") | dict(zip(self.names, texts, strict=False))


def find_header(
    lines: Iterable[tuple[int, list[str], str]], path: Path, fields: Fields, needed: str
) -> Header | None:
    """Of lines with their numbers and separators, the first with the most known column names."""
    known, found = known_names(fields), []
    for number, cells, separator in lines:
        keys = [key for key in map(field_key, cells) if key in known]
        if not set(keys).isdisjoint(fields[needed]):
            found.append(Header(number, cells, keys, separator if len(cells) > 1 else "\t"))
    header = max(found, key=lambda option: len(set(option.known)), default=None)
    if header and len(set(header.known)) < len(header.known):
        twice = max(header.known, key=header.known.count)
        raise InputError(f'{path}, line {header.end}: two columns are named "{twice}"; rename one')
    return header


_SEPARATORS = ",\t;|"
_ID_AND_TEXT = re.compile(
    r"""(?x) "? (?P<id> [^\s,;|"\d]*+ \d [^\s,;|"]*+ ) "? \ *  # one word, with a digit in it
    (?P<separator> [,;|] ) (?! \d{3}\b )                     # but not the comma of 1,000
    .* [^\W\d] .*
    """
)


def is_delimited(path: Path, fields: Fields, needed: str) -> bool:
    """Whether a text file is a table, and not one text on each line."""
    head = list(islice(filter(str.strip, read_lines(path)), HEADER_WITHIN))
    if 2 * sum("\t" in line.strip() for line in head) > len(head):
        return True
    header = _written_header(head[:1], path, fields, needed)
    return bool(header and len(header.known) > 1) or _id_separator(head) is not None


def delimited_rows(path: Path, fields: Fields, needed: str) -> Rows:
    """The header settles the separator. Lines of an id and a text need no header."""
    head = list(islice(read_lines(path), HEADER_WITHIN))
    header = _written_header(head, path, fields, needed)
    # A lone known name further down may as well be the text of a row.
    is_sure = header and (len(header.known) > 1 or not any(map(str.strip, head[: header.end - 1])))
    if not is_sure and needed in ("text", "query"):
        header = _implied_header(head, fields, needed) or header
    if not header:
        raise no_column(path, fields, needed)

    needed_at = [field_key(name) in fields[needed] for name in header.names].index(True)
    for place, cells in _split(path, header):
        if any(map(str.strip, cells[len(header.names) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(header.names)} columns; "
                f"put quotes around text that holds {header.separator!r}"
            )
        if any(map(str.strip, cells)) and cells != header.names:
            if len(cells) <= needed_at:
                raise InputError(f'{place}: the row ends before its "{needed}"; complete it')
            yield place, header.row(cells)


def _written_header(head: list[str], path: Path, fields: Fields, needed: str) -> Header | None:
    csv.field_size_limit(2 * limits.DOCUMENT_CHARACTERS)
    splits = (
        (number, _cells(line, separator), separator)
        for number, line in enumerate(head, 1)
        for separator in _SEPARATORS
    )
    return find_header(splits, path, fields, needed)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _implied_header(head: list[str], fields: Fields, needed: str) -> Header | None:
    """The header that lines of an id and a text lack; None for any other lines."""
    names = [next(iter(fields)), needed]
    if _are_tabbed_pairs(head, fields):
        return Header(0, names, [])
    separator = _id_separator(head)
    # Any other first line is a title, or a header whose names are unknown.
    if separator and _ID_AND_TEXT.fullmatch(_filled(head)[0]):
        return Header(0, names, [], separator)
    return None


def _are_tabbed_pairs(head: list[str], fields: Fields) -> bool:
    """Whether most lines are `id<TAB>text`, as in MS MARCO, and the first names no columns."""
    rows = [line.split("\t") for line in _filled(head)]
    pairs = [row for row in rows if len(row) == 2 and " " not in row[0].strip()]
    if 2 * len(pairs) <= len(rows) or all(text.isdigit() for _, text in pairs):
        return False
    is_numbered = [any(map(str.isdigit, row[0])) for row in rows]
    is_odd_one_out = len(rows) > 2 and not is_numbered[0] and all(is_numbered[1:])
    return not is_odd_one_out and field_key(rows[0][0]) not in known_names(fields)


def _id_separator(head: list[str]) -> str | None:
    """That of lines like `q1,text`. Prose has commas too, so most lines must have their own id."""
    lines = _filled(head)
    found = list(filter(None, map(_ID_AND_TEXT.fullmatch, lines)))
    ids = {line["id"] for line in found}
    return found[0]["separator"] if len(ids) > max(len(lines) / 2, 1) else None


def _filled(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip(f"{_SEPARATORS} \n")]


def _split(path: Path, header: Header) -> Iterator[tuple[str, list[str]]]:
    is_quoted = header.separator != "\t" or _has_quoted_cells(path, header)
    reader = csv.reader(
        islice(read_lines(path), header.end, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    place = f"{path}, line {header.end + 1}"
    try:
        for cells in reader:
            yield place, cells
            place = f"{path}, line {header.end + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f'{place}: a quote is out of place ({error}); write one inside text as ""'
        ) from error


def _has_quoted_cells(path: Path, header: Header) -> bool:
    """Spreadsheets put quotes around tab-separated cells, while most programs leave them as text.

    Quotes are text if they don't pair, or if a pair would swallow what are whole rows without it.
    """
    width, taken = len(header.names), list[str]()

    def lines() -> Iterator[str]:
        for line in islice(read_lines(path), header.end, None):
            taken.append(line)
            yield line

    if header.end and next(islice(read_lines(path), header.end - 1, None)).startswith('"'):
        return True
    swallows = False
    try:
        for cells in csv.reader(lines(), delimiter="\t", strict=True, skipinitialspace=True):
            if width > 1 and (len(taken) > 1 or len(cells) != width) and cells:
                are_rows = all(line.count("\t") == width - 1 for line in taken if line.strip())
                swallows |= are_rows and not any('""' in line for line in taken)
            taken.clear()
    except csv.Error:
        return False
    return not swallows


def workbook_rows(path: Path, fields: Fields, needed: str) -> Rows:
    """The rows of each visible sheet that has the needed column."""
    first: tuple[str, Header] | None = None
    for name, rows in _sheets(path):
        head = ((n, list(map(str, row)), "") for n, row in enumerate(rows[:HEADER_WITHIN], 1))
        if not (header := find_header(head, path, fields, needed)):
            continue
        first = first or (name, header)
        if set(header.known) != set(first[1].known):
            raise InputError(
                f'{path}: the sheets "{first[0]}" and "{name}" both have a "{needed}" column, '
                "and differ in the others; hide the one that is not meant"
            )
        for number, cells in enumerate(rows[header.end :], header.end + 1):
            if any(str(cell).strip() for cell in cells) and cells != header.names:
                yield f'{path}, sheet "{name}", row {number}', header.row(cells)
    if not first:
        raise no_column(path, fields, needed)


def _sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(read_zip(path, limits.TABLE_BYTES))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield (
                    sheet.name,
                    _values(book.get_sheet_by_name(sheet.name, load_merged_cells=True)),
                )
    except (CalamineError, BadZipFile) as error:
        raise InputError(
            f"{path}: not a whole Excel workbook, or one with a password ({error}); save it again"
        ) from error


def _values(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column, such as a cluster's name, holds for each of its rows."""
    rows = [list(map(_whole, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return rows


def _whole(cell: Any) -> Any:
    """A workbook holds every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NOT_LEFT_AS_TEXT = re.compile(
    rf"""(?isx) '*+ (?:
        \s* [-=+@\uff0d\uff1d\uff0b\uff20] .*   # a formula, also with a full-width sign
      | (?! [1-9]\d{{0,10}} \Z | 0 \Z )         # a short whole number comes back unchanged, but
        (?= \D* \d )                            # not 007, 1.10, 1e5, 3/4, 12:30 or SEPT2
        (?: [-+\d\s.,:/%$€£()e] | [ap]m | {_MONTH} )++
      | true | false
    )"""
)


def guard_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run, or turn into a number or date."""
    return f"'{text}" if _NOT_LEFT_AS_TEXT.fullmatch(text) else text


def unguard_cell(cell: str) -> str:
    """The inverse of `guard_cell`. Any other apostrophe stays, as in `'tis`."""
    return cell[1:] if cell.startswith("'") and _NOT_LEFT_AS_TEXT.fullmatch(cell) else cell


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]
) -> None:
    """Write CSV, or TSV if the name ends in `.tsv`. None is an empty cell.

    All text is quoted, since a spreadsheet may split a bare cell at a semicolon or a tab too.
    The byte order mark tells Excel that the file is UTF-8.
    """
    table = io.StringIO()
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    writer = csv.writer(
        table, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    writer.writerow(header)
    writer.writerows([guard_cell(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_text(path, "\ufeff" + table.getvalue())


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


WRITTEN = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", *YAML_SUFFIXES)
_NOT_IN_A_PLAIN_LIST = frozenset(",;|\n[{")


def copy_name(source: Path) -> str:
    """The name for a copy of a file's rows: its own, with a suffix added if we can't write that."""
    name = re.sub(r"(?i)\.gz$", "", source.name)
    if suffix_of(name) in (*WRITTEN, "", ".txt", ".text"):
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
        write_text(path, "".join(f"{_json(row)}\n" for row in rows))
    elif suffix in YAML_SUFFIXES:
        import yaml

        text = yaml.dump(rows, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False)
        write_text(path, text)
    else:
        header = [*first, *sorted({name for row in rows for name in row}.difference(first))]
        cells = ([_cell(row.get(name, ""), name in first) for name in header] for row in rows)
        write_table(path, header, cells)


def _cell(value: Any, holds_names: bool) -> str | float:
    """A list of names as `a, b` where that is unambiguous, and any other structure as JSON."""
    if isinstance(value, (str, int, float)):
        return value
    is_list = holds_names and isinstance(value, list)
    is_plain = is_list and _NOT_IN_A_PLAIN_LIST.isdisjoint("".join(value))
    return ", ".join(value) if is_plain else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
