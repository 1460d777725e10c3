"""Many strings as two arrays, which can be memory-mapped."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrag.errors import InputError
from graphrag.index.arrays import Ints, offsets, ranges

_FEW = 50  # strings, which are decoded sooner one by one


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
