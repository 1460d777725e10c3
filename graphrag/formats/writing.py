"""Writing tables that people edit in a spreadsheet, so that their text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from graphrag.formats.syntax import write_text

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
    path: Path, header: Sequence[str], rows: Iterable[Sequence[str | int | None]]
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
