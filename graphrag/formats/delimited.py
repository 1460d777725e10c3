"""The rows of a CSV or TSV file, whichever separator it has."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.fields import Fields, Rows, field_key, known_names, no_column
from graphrag.formats.headers import HEADER_WITHIN, Header, find_header
from graphrag.formats.streams import read_lines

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
