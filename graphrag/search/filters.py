"""`where=`: which documents a search may use, by their metadata."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from graphrag.arrays import Bools
from graphrag.errors import InputError, some
from graphrag.index.corpus import Tables
from graphrag.model import plain_key

Where = Mapping[str, Any]
_COLLECTIONS = (list, tuple, set, frozenset, range, np.ndarray)
_MOST_REMEMBERED = 32  # filters
_Key = str | Decimal | None


class Filters:
    """The documents by the value of each field. A field is gathered when it is first asked for."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._fields: dict[str, dict[_Key, list[int]]] = {}
        self._meeting = lru_cache(_MOST_REMEMBERED)(self._meet)

    def allowed(self, where: Where | None) -> Bools:
        """For each passage, whether its document meets every condition. Empty for no filter."""
        if where is not None and not isinstance(where, Mapping):
            raise InputError(f'where is {where!r}; give a dict, such as {{"team": "payments"}}')
        if not where or not self._tables.ids.size:
            return np.zeros(0, bool)
        conditions = tuple((field, _wanted_keys(field, wanted)) for field, wanted in where.items())
        return self._meeting(conditions)

    def _meet(self, conditions: tuple[tuple[str, frozenset[_Key]], ...]) -> Bools:
        met = np.ones(self._tables.ids.size, bool)
        for field, keys in conditions:
            holders, meets = self._holders(field), np.zeros(len(met), bool)
            meets[[number for key in keys for number in holders.get(key, ())]] = True
            met &= meets
        return met[self._tables.owners]

    @cached_property
    def _metadata(self) -> list[dict[str, Any]]:
        return self._tables.contents.metadata_of(np.arange(self._tables.ids.size))

    def _holders(self, field: str) -> dict[_Key, list[int]]:
        if field not in self._fields:
            holders = defaultdict(list)
            for number, held in enumerate(self._values(field)):
                for value in held if isinstance(held, list) else [held]:
                    for key in _held_keys(value):
                        holders[key].append(number)
            self._fields[field] = holders
        return self._fields[field]

    def _values(self, field: str) -> list[Any]:
        """Each document's value, however it spells the field's name."""
        names = sorted(set[str]().union(*self._metadata))
        if spellings := [name for name in names if plain_key(name) == plain_key(str(field))]:
            tried = [field, *spellings]
            return [next((held[n] for n in tried if n in held), None) for held in self._metadata]
        own = {"id": self._tables.ids, "title": self._tables.titles}
        if field in own:
            return own[field].all()
        known = [*names, *own]
        likely = get_close_matches(str(field), known, 1) or known
        raise InputError(f'where: no document has the field "{field}"; use {some(likely, 10)}')


def _held_keys(value: Any) -> Iterator[_Key]:
    """A value is found by its text and by its number, since a CSV file tells neither apart."""
    if value is None:
        yield None
    elif isinstance(value, str | bool | int | float):
        yield _text(value)
        with suppress(InvalidOperation):
            if (number := Decimal(str(value))).is_finite():
                yield number


def _wanted_keys(field: str, wanted: Any) -> frozenset[_Key]:
    values = wanted if isinstance(wanted, _COLLECTIONS) else [wanted]
    return frozenset(_wanted_key(field, value) for value in values)


def _wanted_key(field: str, value: Any) -> _Key:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None:
        return None
    if isinstance(value, str | bool | date):
        return _text(msgspec.to_builtins(value))
    if isinstance(value, Real):
        return Decimal(str(value))
    raise InputError(
        f'where: "{field}" is {value!r}; give a string, a number, a boolean, or a list of them'
    )


def _text(value: str | float) -> str:
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.lower() if text.lower() in ("true", "false") else text
