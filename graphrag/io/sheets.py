"""Tables with a header, as people save them: CSV, TSV and Excel.

The standard library splits the lines and calamine reads the workbooks. This finds the header among
the first lines, which also settles the separator.
"""

import csv
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Schema
from graphrag.io.files import read_lines, read_zip
from graphrag.io.records import Rows, field_key, number_in

HEADER_WITHIN = 30  # lines
_HEADER_CHARACTERS = 100_000
_SEPARATORS = ",\t;|"


class Header(NamedTuple):
    """A line that is, or might be, the header."""

    end: int
    """How many lines come before the first row."""
    names: list[str]
    separator: str = "\t"

    def known(self, schema: Schema) -> list[str]:
        """The keys of those names that a reader knows."""
        return [key for key in map(field_key, self.names) if key in schema.known]

    def row(self, cells: list[Any]) -> dict[str, Any]:
        texts = [unguard_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        return dict(zip(self.names, texts, strict=False))


def _named_header(lines: list[Header], path: Path, schema: Schema) -> Header | None:
    """Of the lines that name the needed column, the first with the most known names."""
    naming = (line for line in lines if schema.has_needed(line.names))
    header = max(naming, key=lambda line: len(set(line.known(schema))), default=None)
    if not header:
        return None
    known = header.known(schema)
    top = _header_by_shape(lines, schema) if len(set(known)) == 1 else None
    if top and top.end < header.end and (top.known(schema) or len(top.names) > 2):
        return None  # it is a row of that table, with a cell such as "question" or "body"
    if len(set(known)) < len(known):
        twice = max(known, key=known.count)
        raise InputError(f'{path}, line {header.end}: two columns are named "{twice}"; rename one')
    return header if len(header.names) > 1 else header._replace(separator="\t")


def _header_by_shape(lines: list[Header], schema: Schema) -> Header | None:
    """For a table whose columns have other names: the line of names that most later lines fit."""

    def is_names(line: Header) -> bool:
        names = [name.strip() for name in line.names if name.strip()]
        return len(set(names)) == len(names) > 1 and all(number_in(n) is None for n in names)

    def fits(row: Header, header: Header) -> bool:
        is_below = row.end > header.end and row.separator == header.separator
        if not is_below or len(row.names) != len(header.names):
            return False
        pairs = zip(header.names[1:], row.names[1:], strict=True)  # pandas' index has no name
        return all(name.strip() or not cell.strip() for name, cell in pairs)

    def fitting(header: Header) -> int:
        return sum(fits(row, header) for row in lines)

    tops = filter(fitting, filter(is_names, lines))
    return max(tops, key=lambda line: (fitting(line), len(line.known(schema))), default=None)


def _likely_names(lines: list[Header], schema: Schema) -> list[str]:
    """The columns for an error to list: those of the header, or else of the first line."""
    filled = (line for line in lines if any(map(str.strip, line.names)))
    return (_header_by_shape(lines, schema) or next(filled, Header(0, []))).names


def delimited_rows(path: Path, schema: Schema) -> Rows:
    """The rows of a CSV or TSV file. Lines of an id and a text need no header."""
    head = read_head(path)
    lines = _splits(head)
    header = _named_header(lines, path, schema)
    # A lone known name further down may as well be the text of a row.
    is_sure = header and (len(header.known(schema)) > 1 or not _filled(head[: header.end - 1]))
    if not is_sure and schema.needed in ("text", "query") and not schema.columns:
        header = _implied_header(head, schema) or header
    if not header and schema.is_optional:
        header = _header_by_shape(lines, schema)
    if not header:
        raise schema.missing(path, _likely_names(lines, schema))

    width = len(header.names)
    needed_at = next((at for at, name in enumerate(header.names) if schema.has_needed([name])), 1)
    empty = {name: "" for name in header.names if field_key(name) in schema.known}
    for place, cells in _split(path, header, schema):
        if len(cells) > width and "".join(cells[width:]).strip():
            remedy = f"put quotes around text that holds {header.separator!r}"
            schema.reject(
                InputError(f"{place}: {len(cells)} cells under {width} columns; {remedy}")
            )
        elif any(map(str.strip, cells[:width])) and cells != header.names:
            if len(cells) <= needed_at:
                problem = f'the row ends before its "{schema.needed}"; complete it'
                schema.reject(InputError(f"{place}: {problem}"))
                continue
            row = header.row(cells[:width])
            yield place, row if len(cells) >= width else empty | row


def table_header(path: Path, schema: Schema) -> Header | None:
    """The line of a CSV or TSV file that names its columns, if one does."""
    return _named_header(_splits(read_head(path)), path, schema)


def read_head(path: Path) -> list[str]:
    """The lines that a header may be among."""
    return [line[:_HEADER_CHARACTERS] for line in islice(read_lines(path), HEADER_WITHIN)]


def _splits(head: list[str]) -> list[Header]:
    """Each line as each separator would split it, in the order of the file."""
    csv.field_size_limit(limits.LINE_CHARACTERS)
    lines: list[Header] = []
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # which reading the rows will report, with its place
            lines.extend(Header(reader.line_num, cells, separator) for cells in reader)
    return sorted(lines, key=lambda line: line.end)


def _filled(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip(f"{_SEPARATORS} \n")]


def _split(path: Path, header: Header, schema: Schema) -> Iterator[tuple[str, list[str]]]:
    is_quoted = header.separator != "\t" or _has_quoted_cells(path, header)
    reader = csv.reader(
        islice(read_lines(path), header.end, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    name = str(path)
    while True:
        line = reader.line_num + 1
        place = f"{name}, line {header.end + line}"
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            problem = f'{place}: a quote is out of place ({error}); write one inside text as ""'
            if reader.line_num > line:  # it may have swallowed whole rows
                raise InputError(problem) from error
            schema.reject(InputError(problem))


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


_ID_AND_TEXT = re.compile(
    r"""(?x) "? (?P<id> [^\s,;|"\d]*+ \d [^\s,;|"]*+ ) "? \ *  # one word, with a digit in it
    (?P<separator> [,;|] ) (?! \d{3}\b )                     # but not the comma of 1,000
    .* [^\W\d] .*
    """
)
_COLUMN_NAME = re.compile(r"(?:[^\W\d]|\.)+")
_AS_IN_PROSE = re.compile(r'[^\s,;|]+[,;]\s+[^\s"]')


def _implied_header(head: list[str], schema: Schema) -> Header | None:
    """The header that lines of an id and a text lack; None for any other lines."""
    names, lines = [next(iter(schema.fields)), schema.needed], _filled(head)
    if _are_tabbed_pairs(lines, schema):
        return Header(0, names)
    found = list(filter(None, map(_ID_AND_TEXT.fullmatch, lines)))
    # Any other first line is a title, or a header whose names are unknown.
    if len({line["id"] for line in found}) > max(len(lines) / 2, 1) and found[0][0] == lines[0]:
        return Header(0, names, found[0]["separator"])
    return None


def _are_tabbed_pairs(lines: list[str], schema: Schema) -> bool:
    """Whether most lines are `id<TAB>text`, as in MS MARCO, and the first names no columns."""
    rows = [line.split("\t") for line in lines]
    pairs = [row for row in rows if len(row) == 2 and " " not in row[0].strip()]
    if 2 * len(pairs) <= len(rows) or all(text.isdigit() for _, text in pairs):
        return False
    is_numbered = [any(map(str.isdigit, row[0])) for row in rows]
    is_odd_one_out = len(rows) > 2 and not is_numbered[0] and all(is_numbered[1:])
    return not is_odd_one_out and field_key(rows[0][0]) not in schema.known


def is_delimited(path: Path, schema: Schema) -> bool:
    """Whether a text file is a table, and not one text on each line.

    It is if it has tabs or a header, or if every line is `id,text`. A comma with a space after it
    is punctuation, as in "E1101, what does it mean", unless the ids count the lines.
    """
    lines = _filled(read_head(path))
    if schema.columns or 2 * sum("\t" in line for line in lines) > len(lines):
        return True
    if header := _named_header(_splits(lines[:1]), path, schema):
        is_table = len(header.names) > 1 and not _AS_IN_PROSE.match(lines[0])
        return is_table or len(header.known(schema)) > 1
    if _starts_with_names(lines, schema):
        return True
    ids = [found["id"] for found in map(_ID_AND_TEXT.fullmatch, lines) if found]
    if len(lines) < 2 or len(set(ids)) < len(lines):
        return False
    numbers = [re.sub(r"\A\D*0*(?=\d)", "", id_) for id_ in ids]
    counts = ([str(start + at) for at in range(len(ids))] for start in (0, 1))
    return numbers in counts or not any(map(_AS_IN_PROSE.match, lines))


def _starts_with_names(lines: list[str], schema: Schema) -> bool:
    """Whether the first line is one word for each column, with texts in those columns below."""
    splits = _splits(lines)
    top = _header_by_shape(splits, schema)
    if not top or top.end > 1 or not all(map(_COLUMN_NAME.fullmatch, top.names)):
        return False
    rows = [line.names for line in splits if line.separator == top.separator][1:]
    is_even = all(len(row) == len(top.names) for row in rows)
    has_texts = any(re.search("[ ?]", cell) for row in rows for cell in row)
    return is_even and has_texts and not _AS_IN_PROSE.match(lines[0])


def workbook_rows(path: Path, schema: Schema) -> Rows:
    """The rows of each visible sheet that has the needed column; if none has, of each table."""
    sheets = dict(_sheets(path))
    heads = {
        name: [
            Header(n, [str(_whole(c)) for c in row])
            for n, row in enumerate(rows[:HEADER_WITHIN], 1)
        ]
        for name, rows in sheets.items()
    }
    headers = {n: found for n, h in heads.items() if (found := _named_header(h, path, schema))}
    if not headers and schema.is_optional:
        headers = {n: found for n, h in heads.items() if (found := _header_by_shape(h, schema))}
    if not headers:
        raise schema.missing(path, _likely_names(max(heads.values(), key=len, default=[]), schema))

    def columns(header: Header) -> set[str]:
        is_named = schema.has_needed(header.names)
        return set(header.known(schema) if is_named else filter(None, header.names))

    first = next(iter(headers))
    for name, header in headers.items():
        if columns(header) != columns(headers[first]):
            raise InputError(
                f'{path}: the sheets "{first}" and "{name}" are tables with different columns; '
                "hide the one that is not meant"
            )
        for number, cells in enumerate(sheets[name][header.end :], header.end + 1):
            if (
                cells != header.names
                and cells.count("") < len(cells)
                and "".join(map(str, cells)).strip()
            ):
                yield f'{path}, sheet "{name}", row {number}', header.row(list(map(_whole, cells)))


def _sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        data = read_zip(path, limits.TABLE_BYTES)
        limits.check_workbook(path, ZipFile(data))
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield (
                    sheet.name,
                    _values(book.get_sheet_by_name(sheet.name, load_merged_cells=True)),
                )
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path}: not a whole Excel workbook, or one with a password ({error}); save it again"
        ) from error


def _values(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column, such as a cluster's name, holds for each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and row.count("") < len(row):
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
