"""Array types, and the few operations on ragged arrays that the index is built from."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphrag.errors import InputError

_FEW = 50  # strings, which are decoded sooner one by one


Ints = NDArray[np.signedinteger[Any]]
Unsigned = NDArray[np.unsignedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Records = NDArray[np.void]
Scalar = TypeVar("Scalar", bound=np.generic)


def offsets(lengths: Ints | Bools) -> Ints:
    """Where each row starts, and the last one ends, when rows are laid end to end."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=bounds[1:])
    return bounds


def row_offsets(rows: Ints, count: int) -> Ints:
    """The offsets of `count` rows, given the row of each item."""
    return offsets(np.bincount(rows, minlength=count))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    bounds = offsets(lengths)
    return (starts - bounds[:-1]).repeat(lengths) + np.arange(bounds[-1])


def firsts(*columns: NDArray[Any]) -> Ints:
    """The positions at which a new group of equal rows begins."""
    new = np.zeros(len(columns[0]), bool)
    new[:1] = True
    for column in columns:
        new[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(new)


def pack_pairs(high: Ints, low: Ints) -> Ints:
    """Each pair of numbers below 2**31 as one, which sorts as the pair does."""
    return high.astype(np.int64) << 32 | low


def unpack_pairs(packed: Ints) -> tuple[Ints, Ints]:
    return packed >> 32, packed & 0xFFFFFFFF


def stable_order(keys: Ints) -> Ints:
    """A stable argsort of keys below 2**31, several times as fast as numpy's."""
    packed = pack_pairs(keys, np.arange(len(keys)))
    packed.sort()
    return packed.astype(np.int32)


def distinct(keys: NDArray[Scalar]) -> NDArray[Scalar]:
    """The keys in order, once each."""
    keys = np.sort(keys)
    return keys[firsts(keys)]


def lookup(table: Keys, keys: Keys) -> Ints:
    """Each key's position in the sorted table, or -1."""
    if not len(table):
        return np.full(len(keys), -1)
    order, at = np.argsort(keys), np.empty(len(keys), np.int64)
    at[order] = table.searchsorted(keys[order])  # a search in order stays in the processor's cache
    return np.where(table.take(at, mode="clip") == keys, at, -1)


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """As a memory-mapped array is, so that a loop is compiled once for both."""
    view = array.view()
    view.flags.writeable = False
    return view


class Strings(NamedTuple):
    utf8: NDArray[np.uint8]
    starts: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        try:
            return cls.of_bytes(list(map(str.encode, strings)))
        except UnicodeEncodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end]
            raise InputError(
                f"a document has half of a surrogate pair, at the end of {near!a}; remove it"
            ) from error

    @classmethod
    def of_bytes(cls, encoded: Sequence[bytes]) -> "Strings":
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets(lengths))

    @classmethod
    def joined(cls, tables: Sequence["Strings"]) -> "Strings":
        lengths = np.concatenate([np.diff(table.starts) for table in tables])
        return cls(np.concatenate([table.utf8 for table in tables]), offsets(lengths))

    def select(self, positions: Ints) -> "Strings":
        lengths = np.diff(self.starts)[positions]
        return Strings(self.utf8[ranges(self.starts[positions], lengths)], offsets(lengths))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def reader(self) -> Callable[[int], str]:
        """A function from a position to its string, for taking them one at a time."""
        utf8, starts = self.utf8.data, self.starts.data
        return lambda at: str(utf8[starts[at] : starts[at + 1]], "utf-8")

    def take(self, positions: Ints) -> list[str]:
        """Short strings, decoded in one call with a byte between them that UTF-8 never uses."""
        if len(positions) < _FEW:
            return self.join(positions, positions + 1)
        if not len(self.utf8):
            return [""] * len(positions)
        lengths = self.starts[positions + 1] - self.starts[positions] + 1
        joined = self.utf8.take(ranges(self.starts[positions], lengths), mode="clip")
        joined[np.cumsum(lengths) - 1] = 0xFF
        return joined.tobytes().decode(errors="surrogateescape").split("\udcff")[:-1]

    def join(self, firsts: Ints, stops: Ints) -> list[str]:
        """For each range of positions, its strings end to end. Suits long strings."""
        view = self.utf8.data
        bounds = zip(self.starts[firsts].tolist(), self.starts[stops].tolist(), strict=True)
        return [str(view[start:end], "utf-8") for start, end in bounds]

    def all(self) -> list[str]:
        return self.join(np.arange(self.size), np.arange(self.size) + 1)
