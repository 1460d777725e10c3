"""The most that an input may hold, and how a file is measured before it is read.

Each limit is well above real use; docs/formats.md lists them. A compressed file is also held to a
multiple of its own size, so that a small file can never cost much time or memory.
"""

import os
import re
from collections import Counter
from functools import reduce
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from graphrag.errors import InputError

MIB = 2**20
CORPUS_BYTES = 8192 * MIB
TABLE_BYTES = 1024 * MIB  # queries, qrels, run files
TOPIC_BYTES = 16 * MIB  # TREC topics
YAML_BYTES = 16 * MIB
REPORT_BYTES = 256 * MIB  # action reports, ledger entries
PROFILE_BYTES = 1 * MIB
QUESTIONS = 2_000_000  # MS MARCO has a million
SEARCHES = 10_000_000  # in one log
LINE_CHARACTERS = 100_000_000
DOCUMENT_CHARACTERS = 50_000_000
QUERY_CHARACTERS = 20_000
NAME_CHARACTERS = 2_000  # ids, labels, clusters, tags, entities
LIST_ITEMS = 100_000  # in one cell
SHEET_CELLS = 30_000_000  # of all sheets, from A1 to the last row and column in use
YAML_DEPTH = 32
YAML_VALUES = 1_000_000  # with aliases written out, as for its bytes
WEIGHT = 1_000_000

EXPANSION = 100
"""How many times its size a compressed file may unpack to. Prose needs about 4."""
ANY_UNPACKED_BYTES = 32 * MIB
"""What any compressed file may unpack to, however small it is."""
ANY_ROWS = 250_000
"""The rows that any compressed file may have. Beyond these, it needs a byte for each."""
# Workbooks and Parquet files store a repeated value once, so real ones shrink further.
ANY_CELL_BYTES = 256 * MIB
ANY_PARQUET_ROWS = 2**20
ANY_SHEET_CELLS = 5_000_000


def check_file(path: Path, most_bytes: int) -> None:
    """Refuse what is missing, is no ordinary file, or is too large, without reading it."""
    if not path.is_file():
        problem = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}; check the path")
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(
            f"{path} has {size / MIB:,.1f} MiB, over the limit of {most_bytes // MIB:,} MiB "
            "for its kind; check that it is the right file, or split it"
        )


def check_unpacked(
    path: Path, size: int, most_bytes: int, any_bytes: int = ANY_UNPACKED_BYTES
) -> None:
    """Refuse a compressed file that comes to `size` bytes, if that is too much for it."""
    if size > most_bytes:
        raise InputError(
            f"{path} unpacks to over the limit of {most_bytes // MIB:,} MiB for its kind; split it"
        )
    if size > max(any_bytes, EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to over the limit of {EXPANSION} times its size; "
            "if it is the right file, give it in a form that is not compressed"
        )


def check_rows(path: Path, rows: int, any_rows: int = ANY_ROWS) -> None:
    """Refuse a file with more rows than its size can account for, as only a compressed one has."""
    if rows > (most := max(any_rows, path.stat().st_size)):
        raise InputError(
            f"{path} unpacks to over the limit of {most:,} rows or objects for its size; "
            "if it is the right file, give it in a form that is not compressed"
        )


_HAS_VALUE = rb"""["'][^<>]{0,200}(?<!/)>(?!</)"""  # a cell that is only formatted takes no room
_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]{1,4})\d{1,12}""" + _HAS_VALUE)
_ROW = re.compile(rb"""\sr=["'][A-Za-z]{1,4}(\d{1,12})""" + _HAS_VALUE)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_USE_OF_TEXT = re.compile(rb"""\st=["']s["'][^<]{0,200}<(?:\w+:)?v>(\d{1,12})""")


def check_workbook(path: Path, archive: ZipFile) -> None:
    """Refuse a workbook whose sheets would not fit in memory.

    The parser lays out every cell up to the last one in use, and copies a shared text into each
    cell that has it. It ends the process if memory runs out, so both are measured here first.
    """
    lengths: dict[int, int] = {}
    uses = Counter[bytes]()
    cells, most_cells = 0, min(max(ANY_SHEET_CELLS, path.stat().st_size), SHEET_CELLS)
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            lengths = dict(enumerate(map(len, _SHARED_TEXT.split(archive.read(name))[1:])))
        elif "worksheets/" in name.lower() and name.lower().endswith(".xml"):
            sheet = archive.read(name)
            column, row = _last_column(sheet), max(map(int, set(_ROW.findall(sheet))), default=0)
            cells += _column_number(column) * row
            if cells > most_cells:
                raise InputError(
                    f"{path}: a sheet reaches to column {column} and row {row:,}, over the limit "
                    f"of {most_cells:,} cells; delete the rows and columns around its table"
                )
            uses.update(_USE_OF_TEXT.findall(sheet))
    size = sum(lengths.get(int(number), 0) * times for number, times in uses.items())
    check_unpacked(path, size, TABLE_BYTES, ANY_CELL_BYTES)


def _last_column(sheet: bytes) -> str:
    names: set[bytes] = {b"A", *_COLUMN.findall(sheet)}
    return max((name.decode().upper() for name in names), key=_column_number)


def _column_number(letters: str) -> int:
    """A is 1, Z is 26 and AA is 27."""
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters, 0)


# The numbers of fields in a Parquet footer, from parquet.thrift in apache/parquet-format.
_ROWS, _ROW_GROUPS, _CHUNKS, _CHUNK_METADATA, _VALUES, _UNCOMPRESSED_BYTES = 3, 4, 1, 3, 5, 6
_VALUE_BYTES = 8
_TRAILER_BYTES = 8  # the footer's length, and "PAR1"


def check_parquet(path: Path, file: IO[bytes]) -> None:
    """Refuse a Parquet file by the sizes in its footer, which polars does not give out.

    Raises ValueError if the footer is damaged.
    """
    try:
        file.seek(-_TRAILER_BYTES, os.SEEK_END)
        file.seek(-_TRAILER_BYTES - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        footer = _thrift_struct(file)
        groups = footer[_ROW_GROUPS]
        chunks = [chunk[_CHUNK_METADATA] for group in groups for chunk in group[_CHUNKS]]
        size = sum(max(c[_UNCOMPRESSED_BYTES], c[_VALUES] * _VALUE_BYTES) for c in chunks)
        rows = sum(group[_ROWS] for group in groups)
    except (OSError, LookupError, TypeError, RecursionError) as error:
        raise ValueError("the footer is damaged") from error
    check_rows(path, rows, ANY_PARQUET_ROWS)
    check_unpacked(path, size, CORPUS_BYTES, ANY_CELL_BYTES)


# The types of Thrift's compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_LONG_LIST = 15


def _thrift_struct(file: IO[bytes]) -> dict[int, Any]:
    """The fields by their numbers. Each starts with its type, and the step from the last number."""
    fields, number = {}, 0
    while head := file.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _thrift_value(file, _I16)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _thrift_value(file, kind)
    return fields


def _thrift_value(file: IO[bytes], kind: int) -> Any:
    """Whole numbers, lists and structs are decoded. Other values are only passed over."""
    if kind == _STRUCT:
        return _thrift_struct(file)
    if kind in (_I16, _I32, _I64):
        half, is_negative = divmod(_varint(file), 2)
        return -half - 1 if is_negative else half
    if kind in (_LIST, _SET):
        length, item_kind = divmod(file.read(1)[0], 16)
        length = _varint(file) if length == _LONG_LIST else length
        return [_thrift_value(file, item_kind) for _ in range(length)]
    if kind in (_TRUE, _FALSE, _BYTE):
        return file.read(1)[0]
    if kind == _DOUBLE:
        return file.read(8)[0]
    if kind == _BINARY:
        return file.seek(min(_varint(file), TABLE_BYTES), os.SEEK_CUR)
    raise ValueError(f"a footer has no values of type {kind}")


def _varint(file: IO[bytes]) -> int:
    """Seven bits to a byte, the lowest first. The eighth says that more follow."""
    number = 0
    for shift in range(0, 63, 7):
        has_more, bits = divmod(file.read(1)[0], 128)
        number += bits << shift
        if not has_more:
            return number
    return number + (file.read(1)[0] << 63)
