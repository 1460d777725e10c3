"""A batch of texts as one stream of pieces. Documents, names and questions all go through it.

The texts are cut into chunks: what stands between spaces, and marks that are in no word. Far fewer
chunks are distinct than there are chunks, and only the distinct ones are analysed in Python. Their
pieces are then laid end to end, each with what the marks and words around it tell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Keys, Records
from graphrag.jit import Array, helper, kernel, signed
from graphrag.text.words import (
    AFTER_PAUSE,
    ARTICLE,
    CAPITAL,
    CASELESS,
    FULL_STOP,
    KEYWORD,
    LETTER,
    LINE_BREAK,
    MARK,
    NUMBER,
    OPENS_SENTENCE,
    PAUSE,
    PIECE,
    PRONOUN,
    QUOTE,
    STOP,
    SYNTAX_NOUN,
    Words,
)


class Tokens(NamedTuple):
    """The pieces of some texts in reading order, punctuation left out."""

    starts: Ints
    """Where each text's pieces start, and the last one's end."""
    texts: Ints
    """The text that each piece is in."""
    flags: Ints
    kinds: Ints
    """For each piece, its row in `pieces`."""
    pieces: Records

    def keys(self, chosen: Ints) -> Keys:
        return self.pieces["key"][self.kinds[chosen]]


class Places(NamedTuple):
    """Where each piece of a `Tokens` stands in its text, in characters."""

    starts: Ints
    ends: Ints
    sentence_starts: Ints
    """The end of the last full stop or line break before it."""


def tokenize(texts: Sequence[str], words: Words) -> tuple[Tokens, Places]:
    """Split the texts into chunks. Each distinct chunk is analysed once, by `words`."""
    chunks, distinct = _split_chunks(texts)
    analysed = list(map(words.__getitem__, distinct))
    pieces = np.frombuffer(bytearray().join(analysed), PIECE)
    sizes = np.array([*map(len, analysed), 0]) // PIECE.itemsize  # the last is for a text's end
    capacity = sizes.take(chunks["number"]).sum()
    starts, flags = np.empty(len(texts) + 1, np.int64), np.empty(capacity, np.int16)
    owners, kinds = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    places = np.empty((3, capacity), np.int32)
    blank = Tokens(starts, owners, flags, kinds, pieces)
    count = _fill_stream(chunks, sizes.cumsum(), blank, places)
    return (
        Tokens(starts, owners[:count], flags[:count], kinds[:count], pieces),
        Places(places[0, :count], places[1, :count], places[2, :count]),
    )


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
_NARROWEST_PAGE, _WIDEST_PAGE = 50, 120  # characters in a line of wrapped text
_LONGEST_ABBREVIATION = len("Mrs.")
_SPACE_BYTE, _DOT, _ZERO, _NINE, _A, _Z = b" .09az"
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def _split_chunks(texts: Sequence[str]) -> tuple[Array, list[str]]:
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


@kernel
def _fill_stream(chunks: Array, stops: Array, tokens: Array, places: Array) -> int:
    """Fill `Tokens` and the rows of `Places`, and return how many pieces they hold.

    `stops` has the end of each distinct chunk's rows in `tokens.pieces`. A keyword is no stop word
    where it is spoken of: in quotes, after "the", before a word such as "loop", or last in a text.
    """
    starts, ends, sentence_starts = places[0], places[1], places[2]
    count = text = lines = last_break = tokens.starts[0] = 0
    marks = FULL_STOP  # the flags of those since the last word
    line_start, is_wrapped = 0, False  # whether the last line filled a page's width, and goes on
    before = 0  # and of the piece before, be it a word or a mark
    is_quoted = False  # whether a quotation mark came just before the last word
    for at in range(len(chunks)):
        number, end = chunks[at].number, signed(chunks[at].start)
        if number == TEXT_ENDS:
            if before & KEYWORD:  # as in the title "Using with"
                tokens.flags[count - 1] &= ~STOP
            before = line_start = 0
            _keep_stop_words_in_names(tokens.flags, tokens.starts[text], count)
            text, marks, last_break = text + 1, FULL_STOP, 0
            tokens.starts[text] = count
            continue
        for kind in range(stops[number - 1] if number else 0, stops[number]):
            piece = tokens.pieces[kind]
            end += piece.advance
            if before & KEYWORD and piece.flags & (SYNTAX_NOUN | QUOTE * is_quoted):
                tokens.flags[count - 1] &= ~STOP
            earlier, before = before, signed(piece.flags)
            if piece.flags & MARK:
                marks |= piece.flags
                is_wrapped &= piece.flags & QUOTE != 0  # any other mark may be a bullet
                if piece.flags & LINE_BREAK:
                    is_wrapped = _NARROWEST_PAGE <= end - line_start <= _WIDEST_PAGE
                    lines, line_start = lines + 1, end
                if piece.flags & (FULL_STOP | LINE_BREAK):
                    last_break = end
                continue
            tokens.texts[count], tokens.kinds[count] = text, kind
            tokens.flags[count] = piece.flags | _boundary(piece.flags, marks, lines, is_wrapped)
            if piece.flags & KEYWORD and earlier & ARTICLE:
                tokens.flags[count] &= ~STOP
            is_quoted = earlier & QUOTE != 0
            starts[count], ends[count], sentence_starts[count] = end - piece.width, end, last_break
            count, marks, lines = count + 1, 0, 0
    return count


@helper
def _boundary(flags: int, marks: int, lines: int, is_wrapped: bool) -> int:
    """What the marks before a word tell. A lone line break only wraps a sentence if lower case
    follows it, or if it ends a full line, as in a PDF file."""
    is_lower_case = flags & (CAPITAL | CASELESS | NUMBER) == 0
    is_wrap = lines == 1 and is_lower_case and not marks & PAUSE
    if lines == 1 and is_wrapped and not is_wrap and not (marks & FULL_STOP or flags & NUMBER):
        return AFTER_PAUSE
    if marks & FULL_STOP or (lines and not is_wrap):
        return OPENS_SENTENCE | AFTER_PAUSE
    return AFTER_PAUSE if marks & PAUSE else 0


@helper
def _keep_stop_words_in_names(flags: Array, first: int, stop: int) -> None:
    """Unflag the stop words that count: as in "vitamin A", "songs by The Who" or the title "It"."""
    at = first
    while at < stop and flags[at] & STOP:
        at += 1
    if at == stop:
        for at in range(first, stop):
            flags[at] &= ~STOP
    run = first
    while run < stop:  # a run of capitalised words at a time
        end, has_other_word = run + 1, flags[run] & (CAPITAL | STOP) == CAPITAL
        while end < stop and flags[end] & (CAPITAL | AFTER_PAUSE) == CAPITAL:
            end, has_other_word = end + 1, has_other_word or not flags[end] & STOP
        for at in range(run + 1, end):
            if flags[at] & LETTER or not (has_other_word or flags[at] & PRONOUN):
                flags[at] &= ~STOP
        run = end
