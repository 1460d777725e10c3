"""Data as the page holds it: deflated, in base64, within a budget. page/data.js reads it back."""

import base64
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec
import numpy as np

MOST_BYTES = 9_500_000
"""Of all the packed data, which leaves room under 10 MB for the page's own markup and code."""
_LARGEST_SHARE = 0.4  # of those bytes, for any one kind of data

_TAG_BYTES = 100  # of the element around a block
_LAYERS_AHEAD = 2
_LEVEL = 2  # the default, 6, takes nearly four times as long to save an eighth
_INTEGER_TYPES = np.int8, np.int16, np.int32
_SCORE_BITS = 13  # of the 23 in a float's fraction; enough for three digits

Layer = dict[str, Any]
"""Values by name, which are kept or left out together. The page joins those that share a name."""


class Block(NamedTuple):
    name: str
    type: str
    """`json`, or the type of an array's items, as `int16`."""
    text: str


class Payload:
    """The blocks of one page."""

    def __init__(self, essential: Layer) -> None:
        """What is essential is kept whatever its size."""
        self.blocks = _packed(essential)

    def fill(self, layers: Iterable[Layer]) -> int:
        """Keep the first of the layers, as many as fit, and return their number."""
        room = min(_LARGEST_SHARE * MOST_BYTES, MOST_BYTES - _size(self.blocks))
        kept = 0
        for blocks in _packed_in_turn(layers):
            room -= _size(blocks)
            if room < 0:
                break
            self.blocks += blocks
            kept += 1
        return kept


def _packed_in_turn(layers: Iterable[Layer]) -> Iterator[list[Block]]:
    """Threads pack a few layers while the next is made, so little is spent on those left out."""
    pending: deque[Future[list[Block]]] = deque()
    with ThreadPoolExecutor(_LAYERS_AHEAD) as pool:
        for layer in layers:
            pending.append(pool.submit(_packed, layer))
            if len(pending) > _LAYERS_AHEAD:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def coarse(scores: np.ndarray) -> np.ndarray:
    """Without the last bits, which the page never shows and which don't deflate."""
    dropped = 23 - _SCORE_BITS
    bits = scores.clip(-3e38, 3e38).astype(np.float32).view(np.uint32)
    return ((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32)


def _size(blocks: list[Block]) -> int:
    return sum(len(block.text) + _TAG_BYTES for block in blocks)


def _packed(layer: Layer) -> list[Block]:
    return [_block(name, value) for name, value in layer.items()]


def _block(name: str, value: Any) -> Block:
    """An array of numbers, which is flattened, or anything that JSON can hold."""
    if not isinstance(value, np.ndarray):
        return Block(name, "json", _encoded(msgspec.json.encode(value)))
    narrow = np.dtype(np.float32 if value.dtype.kind == "f" else _narrowest(value))
    items = np.ascontiguousarray(value, narrow.newbyteorder("<"))
    # All first bytes, then all second bytes, and so on: like bytes side by side deflate better.
    planes = items.reshape(-1, 1).view(np.uint8).T
    return Block(name, narrow.name, _encoded(planes.tobytes()))


def _narrowest(values: np.ndarray) -> type[np.signedinteger[Any]]:
    largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return next(kind for kind in _INTEGER_TYPES if largest <= np.iinfo(kind).max)


def _encoded(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, _LEVEL)).decode()
