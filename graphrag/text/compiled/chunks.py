"""Cutting UTF-8 into chunks: what stands between spaces, and marks that are in no word.

Far fewer chunks are distinct than there are chunks, and only the distinct ones need Python.
"""

from collections.abc import Sequence

import numpy as np

from graphrag.text.compiled.jit import Array, helper, kernel

CHUNK = np.dtype(
    [
        ("number", "i4"),  # among the distinct chunks; or `TEXT_ENDS`
        ("start", "i4"),  # in its text, in characters
    ]
)
TEXT_ENDS = -1
_SEEN = np.dtype([("hash", "u8"), ("number", "i8")])
_MOST_SEEN_BITS = 17

_END_OF_TEXT = b"\xff"  # which UTF-8 never has
_IN_WORD, _IN_NUMBER, _ALONE, _SPACE, _END = range(5)
_ROLES = np.full(256, _IN_WORD, np.uint8)
_ROLES[list(b",:/")] = _IN_NUMBER  # only between digits, as in 1,000
_ROLES[list(b'\n()[]{}<>"`*=|;')] = _ALONE
_ROLES[[ord(" "), ord(_END_OF_TEXT)]] = _SPACE, _END
_LONGEST_ABBREVIATION = len("Mrs.")
_SPACE_BYTE, _DOT, _ZERO, _NINE, _A, _Z = b" .09az"
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def split_chunks(texts: Sequence[str]) -> tuple[Array, list[str]]:
    """Each text's `CHUNK`s and then its end, and the distinct chunks. A few of those may repeat."""
    utf8 = _END_OF_TEXT.join([*(text.encode("utf-8", "surrogatepass") for text in texts), b""])
    chunks, distinct = np.empty(len(utf8), CHUNK), np.empty(2 * len(utf8), np.uint8)
    seen = np.zeros(1 << min(len(utf8).bit_length(), _MOST_SEEN_BITS), _SEEN)
    count, size = _split(utf8, seen, chunks, distinct)
    return chunks[:count], str(distinct.data[:size], "utf-8", "surrogatepass").split(" ")[:-1]


@kernel
def _split(utf8: bytes, seen: Array, chunks: Array, distinct: Array) -> tuple[int, int]:
    """`seen` is a direct-mapped cache of chunks by their FNV-1a hash."""
    at = count = numbered = size = characters = 0
    while at < len(utf8):
        role = _ROLES[utf8[at]]
        if role == _SPACE:
            at, characters = at + 1, characters + 1
            continue
        chunk, count = chunks[count], count + 1
        chunk.number, chunk.start = TEXT_ENDS, characters
        if role == _END:
            at, characters = at + 1, 0
            continue
        end, hashed = _chunk_end(utf8, at) if role == _IN_WORD else at + 1, _FNV_OFFSET
        for byte in range(at, end):
            hashed = (hashed ^ utf8[byte]) * _FNV_PRIME
            characters += utf8[byte] & 0b11000000 != 0b10000000  # not a continuation byte
        slot = seen[hashed & np.uint64(len(seen) - 1)]
        if slot.hash != hashed:
            slot.hash, slot.number, numbered = hashed, numbered, numbered + 1
            for byte in range(at, end):
                distinct[size], size = utf8[byte], size + 1
            distinct[size], size = _SPACE_BYTE, size + 1
        chunk.number, at = slot.number, end
    return count, size


@helper
def _chunk_end(utf8: bytes, start: int) -> int:
    """A full stop after a word in lower case is left to be a chunk of its own."""
    end = start + 1
    while _ROLES[utf8[end]] == _IN_WORD or (
        _ROLES[utf8[end]] == _IN_NUMBER
        and _may_be_digit(utf8[end - 1])
        and _may_be_digit(utf8[end + 1])
    ):
        end += 1
    is_long = end - start > _LONGEST_ABBREVIATION
    return end - (is_long and utf8[end - 1] == _DOT and _A <= utf8[end - 2] <= _Z)


@helper
def _may_be_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE or byte > 0x7F
