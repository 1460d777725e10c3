"""The rows of an Excel workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.fields import Fields, Rows, no_column
from graphrag.formats.headers import HEADER_WITHIN, Header, find_header
from graphrag.formats.streams import read_zip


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
