"""Rows under a header: CSV, TSV and Excel. Titles above the header and empty rows are skipped."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.fields import Fields, Rows, field_key, known_names, no_column
from graphrag.formats.streams import read_lines, read_zip
from graphrag.formats.writing import unguard_cell

HEADER_WITHIN = 30  # lines
_SEPARATORS = ",\t;|"
_ID_AND_TEXT = re.compile(
    r"""(?x) \s* "? (?P<id> [^\s,;|"\d]*+ \d [^\s,;|"]*+ ) "?  # one word, with a digit in it
    (?P<separator> [,;|] ) (?! \d{3}\b )                     # but not that of 1,000
    .* [^\W\d] .*
    """
)


class _Header(NamedTuple):
    end: int
    """How many lines come before the first row."""
    names: list[str]
    known: list[str]
    separator: str = "\t"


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

    fewest = 1 + min(
        at for at, key in enumerate(map(field_key, header.names)) if key in fields[needed]
    )
    for place, cells in _split(path, header):
        if any(map(str.strip, cells[len(header.names) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(header.names)} columns; "
                f"put quotes around text that holds {header.separator!r}"
            )
        if any(map(str.strip, cells)) and cells != header.names:
            if len(cells) < fewest:
                raise InputError(f'{place}: the row ends before its "{needed}"; complete it')
            yield place, _row(header, cells)


def workbook_rows(path: Path, fields: Fields, needed: str) -> Rows:
    """The rows of each visible sheet that has the needed column."""
    first: tuple[str, _Header] | None = None
    for name, rows in _sheets(path):
        head = ((n, list(map(str, row)), "") for n, row in enumerate(rows[:HEADER_WITHIN], 1))
        if not (header := _find_header(head, path, fields, needed)):
            continue
        first = first or (name, header)
        if set(header.known) != set(first[1].known):
            raise InputError(
                f'{path}: the sheets "{first[0]}" and "{name}" both have a "{needed}" column, '
                "and differ in the others; hide the one that is not meant"
            )
        for number, cells in enumerate(rows[header.end :], header.end + 1):
            if any(str(cell).strip() for cell in cells) and cells != header.names:
                yield f'{path}, sheet "{name}", row {number}', _row(header, cells)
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


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _row(header: _Header, cells: list[Any]) -> dict[str, Any]:
    texts = (unguard_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    return dict.fromkeys(header.names, "") | dict(zip(header.names, texts, strict=False))


def _written_header(head: list[str], path: Path, fields: Fields, needed: str) -> _Header | None:
    csv.field_size_limit(2 * limits.DOCUMENT_CHARACTERS)
    splits = (
        (number, _cells(line, separator), separator)
        for number, line in enumerate(head, 1)
        for separator in _SEPARATORS
    )
    return _find_header(splits, path, fields, needed)


def _find_header(
    lines: Iterable[tuple[int, list[str], str]], path: Path, fields: Fields, needed: str
) -> _Header | None:
    """Of lines with their numbers and separators, the first with the most known column names."""
    known, found = known_names(fields), []
    for number, cells, separator in lines:
        keys = [key for key in map(field_key, cells) if key in known]
        if not set(keys).isdisjoint(fields[needed]):
            found.append(_Header(number, cells, keys, separator if len(cells) > 1 else "\t"))
    header = max(found, key=lambda option: len(set(option.known)), default=None)
    if header and len(set(header.known)) < len(header.known):
        twice = max(header.known, key=header.known.count)
        raise InputError(f'{path}, line {header.end}: two columns are named "{twice}"; rename one')
    return header


def _implied_header(head: list[str], fields: Fields, needed: str) -> _Header | None:
    """The header that lines of an id and a text lack; None for any other lines."""
    separator = "\t" if _are_tabbed_pairs(head, fields) else _id_separator(head)
    return _Header(0, [next(iter(fields)), needed], [], separator) if separator else None


def _are_tabbed_pairs(head: list[str], fields: Fields) -> bool:
    """Whether most lines are `id<TAB>text`, as in MS MARCO, and the first names no columns."""
    rows = [line.strip().split("\t") for line in head if line.strip()]
    pairs = [row for row in rows if len(row) == 2 and " " not in row[0].strip()]
    if 2 * len(pairs) <= len(rows) or all(text.isdigit() for _, text in pairs):
        return False
    is_numbered = [any(map(str.isdigit, row[0])) for row in rows]
    is_odd_one_out = len(rows) > 2 and not is_numbered[0] and all(is_numbered[1:])
    return not is_odd_one_out and field_key(rows[0][0]) not in known_names(fields)


def _id_separator(head: list[str]) -> str | None:
    """That of lines like `q1,text`. Prose has commas too, so each line must have its own id."""
    lines = list(filter(None, map(str.strip, head)))
    found = list(filter(None, map(_ID_AND_TEXT.fullmatch, lines)))
    ids, separators = {line["id"] for line in found}, {line["separator"] for line in found}
    return separators.pop() if len(ids) == len(lines) > 1 and len(separators) == 1 else None


def _split(path: Path, header: _Header) -> Iterator[tuple[str, list[str]]]:
    is_quoted = header.separator != "\t" or _are_quotes_marks(path, header)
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


def _are_quotes_marks(path: Path, header: _Header) -> bool:
    """Spreadsheets put quotes around tab-separated cells. Most programs leave a quote as text.

    It is text if the quotes don't pair, or if a pair would swallow what are whole rows without it.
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
