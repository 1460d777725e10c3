"""Documents and queries that a program hands over as Python values."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any, TypeVar

import msgspec

from graphrag.errors import InputError
from graphrag.formats.fields import Rows

Model = TypeVar("Model", bound=msgspec.Struct)

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def given_rows(rows: Any, name: str) -> Rows:
    """Each item with its place. A dict comes as it would from a JSON file."""
    if hasattr(rows, "columns"):  # a data frame, of polars or of pandas
        rows = rows.to_dicts() if hasattr(rows, "to_dicts") else rows.to_dict("records")
    if isinstance(rows, (str, bytes, Mapping)) or not isinstance(rows, Iterable):
        raise InputError(f"{name} should be a list, not of type {type(rows).__name__}")
    for number, row in enumerate(rows):
        place = f"{name}[{number}]"
        if not isinstance(row, msgspec.Struct) and not _is_flat(row):
            row = _builtins(row, place)
        yield place, row


def typed(value: Model, place: str) -> Model:
    """The value with each field of its declared type, which a constructor doesn't check."""
    try:
        return msgspec.convert(_builtins(value, place), type(value))
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise InputError(f"{place}: {problem}; correct that {type(value).__name__}") from error


def _is_flat(row: Any) -> bool:
    return type(row) is dict and _AS_THEY_ARE.issuperset(map(type, row.values()))


def _builtins(value: Any, place: str) -> Any:
    try:
        return _with_lists(msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=_plain))
    except (TypeError, RecursionError) as error:
        raise InputError(f"{place}: {error}; use text, numbers, lists and dicts") from error


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"can't read a value of type {type(value).__name__}")


def _with_lists(value: Any) -> Any:
    """Tuples become lists, and NaN, which is pandas' empty cell, becomes None."""
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_lists(item) for item in value]
    return None if value != value else value
