"""Data as the page holds it: deflated, in base64. page/payload.js reads it back."""

import base64
import zlib
from typing import Any, NamedTuple

import msgspec
import numpy as np

_LEVEL = 3  # the default, 6, takes over twice as long to save a twentieth
_INTEGER_TYPES = np.int8, np.int16, np.int32
_SCORE_BITS = 13  # of the 23 in a float's fraction; enough for three digits


class Block(NamedTuple):
    type: str
    """`json`, or the type of an array's items, as `int16`."""
    text: str


def pack(value: Any) -> Block:
    """An array of numbers, which is flattened, or anything that JSON can hold."""
    if not isinstance(value, np.ndarray):
        return Block("json", _encoded(msgspec.json.encode(value)))
    narrow = np.dtype(np.float32 if value.dtype.kind == "f" else _narrowest(value))
    items = np.ascontiguousarray(value, narrow.newbyteorder("<"))
    # All first bytes, then all second bytes, and so on: like bytes side by side deflate better.
    planes = items.reshape(-1, 1).view(np.uint8).T
    return Block(narrow.name, _encoded(planes.tobytes()))


def coarse(scores: np.ndarray) -> np.ndarray:
    """Without the last bits, which the page never shows and which don't deflate."""
    dropped = 23 - _SCORE_BITS
    bits = scores.clip(-3e38, 3e38).astype(np.float32).view(np.uint32)
    return ((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32)


def _narrowest(values: np.ndarray) -> type[np.signedinteger[Any]]:
    largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return next(kind for kind in _INTEGER_TYPES if largest <= np.iinfo(kind).max)


def _encoded(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, _LEVEL)).decode()
