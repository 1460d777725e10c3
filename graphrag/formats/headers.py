"""Finding the header of a table, below any title and empty rows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from graphrag.errors import InputError
from graphrag.formats.fields import Fields, field_key, known_names
from graphrag.formats.writing import unguard_cell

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
