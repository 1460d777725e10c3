"""A profile with a `grid` is a profile for each combination of its values."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io.profiles import Settings
from graphrag.model import plain_key

MOST_POINTS = 1_000
POINT_MARK = "@"
_LONGEST_VALUE = 24  # characters of a name
_LONGEST_VALUES = 150  # bytes, since a name is also that of files
_UNSAFE = re.compile(r"[^\w.+-]+")


def expand(
    name: str, data: Mapping[str, Any], place: str, is_private: bool = False
) -> dict[str, dict[str, Any]]:
    """The settings of each point by its name, which is as `bm25@b=0.75,k1=1.2`.

    A private profile's names give each value's place in its list instead, as `bm25@b=hidden2`.
    """
    settings = {key: value for key, value in data.items() if key != "grid"}
    if not (grid := data.get("grid")):
        return {name: settings}
    axes = dict(sorted(_axes(grid, place, is_private).items()))
    check_size(math.prod(map(len, axes.values())), place)
    _check_keys(axes, "options" if "retriever" in settings else "weights", place)
    labels, points = _short_keys(list(axes)), {}
    for choices in product(*(axis.items() for axis in axes.values())):
        point, shown = settings, []
        for key, label, (spelled, value) in zip(axes, labels, choices, strict=True):
            point = _with(point, _path(key), value, place)
            shown.append(f"{label}={spelled}")
        points[point_name(name, shown)] = point
    return points


def point_name(stem: str, values: list[str]) -> str:
    shown = ",".join(values)
    if len(shown.encode()) > _LONGEST_VALUES:
        shown = _shortened(shown.encode()[:_LONGEST_VALUES].decode(errors="ignore"), shown)
    separator = "," if POINT_MARK in stem else POINT_MARK
    return f"{stem}{separator}{shown}" if shown else stem


def check_size(points: int, place: str) -> None:
    if points > MOST_POINTS:
        raise InputError(
            f"{place}: the grid has {points:,} points, over the limit of {MOST_POINTS:,}; "
            "give fewer values"
        )


def _axes(grid: Any, place: str, is_private: bool, prefix: str = "") -> dict[str, dict[str, Any]]:
    """For each key its values, by how a name shows them.

    `{"weights": {"path": [1, 2]}}` says what `{"weights.path": [1, 2]}` does.
    """
    if not isinstance(grid, Mapping):
        raise InputError(f'{place}: "grid" should map keys to lists, as {{"weights.path": [1, 2]}}')
    axes: dict[str, dict[str, Any]] = {}
    for key, values in grid.items():
        if isinstance(values, Mapping):
            axes |= _axes(values, place, is_private, f"{prefix}{key}.")
            continue
        if hasattr(values, "tolist"):  # as from numpy.linspace
            values = values.tolist()
        if not isinstance(values, (list, tuple, range)) or not values:
            raise InputError(f'{place}: "{key}" in the grid has no list of values; write [A, B]')
        check_size(len(values), place)
        spelled = list(map(_spell, values))
        [(commonest, times)] = Counter(map(str.casefold, spelled)).most_common(1)
        if times > 1:
            repeated = "a value" if is_private else commonest
            raise InputError(f'{place}: "{key}" in the grid has {repeated} twice; keep one')
        if is_private:
            spelled = [f"hidden{number}" for number in range(1, len(values) + 1)]
        axes[f"{prefix}{key}"] = dict(zip(spelled, values, strict=True))
    return axes


def _path(key: str) -> list[str]:
    group, *below = key.split(".")
    return [plain_key(group), *below]


def _check_keys(keys: Iterable[str], likely_group: str, place: str) -> None:
    for key in keys:
        if _path(key)[0] not in Settings.__struct_fields__:
            raise InputError(
                f'{place}: "{key}" in the grid is no setting of a profile; '
                f'write its whole path, as "{likely_group}.{key.rpartition(".")[2]}"'
            )


def _short_keys(keys: list[str]) -> list[str]:
    """As a point's name shows them: `options.k1` is `k1`, unless another key ends so too."""
    ends = [key.rpartition(".")[2] for key in keys]
    return [
        _spell(end if ends.count(end) == 1 else key) for key, end in zip(keys, ends, strict=True)
    ]


def _with(settings: Any, keys: list[str], value: Any, place: str) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise InputError(f'{place}: the grid sets "{keys[0]}" in a setting that has no keys')
    first, *rest = keys
    return {
        **settings,
        first: _with(settings.get(first) or {}, rest, value, place) if rest else value,
    }


def _spell(value: Any) -> str:
    """Safe in a file's name and in a shell, and never the same for two values."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, (list, tuple)):
        text = "+".join(map(_spell, value))
    elif value is None or isinstance(value, bool):
        text = str(value).lower()
    else:
        text = str(getattr(value, "__name__", value))
    plain = _UNSAFE.sub("_", text).strip("_")
    is_whole = text and not _UNSAFE.search(text) and len(text) <= _LONGEST_VALUE
    return text if is_whole else _shortened(plain[-_LONGEST_VALUE:], text)


def _shortened(part: str, whole: str) -> str:
    return f"{part}~{hash_value(whole)[:4]}"
