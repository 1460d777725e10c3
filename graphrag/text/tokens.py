"""A batch of texts as one stream of pieces. Documents, names and questions all go through it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Keys, Records
from graphrag.text.pieces import PIECE
from graphrag.text.words import Words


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
    from graphrag.text.compiled.chunks import split_chunks
    from graphrag.text.compiled.stream import fill_stream

    chunks, distinct = split_chunks(texts)
    analysed = list(map(words.__getitem__, distinct))
    pieces = np.frombuffer(bytearray().join(analysed), PIECE)
    sizes = np.array([*map(len, analysed), 0]) // PIECE.itemsize  # the last is for a text's end
    room = sizes.take(chunks["number"]).sum()
    starts, flags = np.empty(len(texts) + 1, np.int64), np.empty(room, np.int16)
    owners, kinds = np.empty(room, np.int32), np.empty(room, np.int32)
    places = np.empty((3, room), np.int32)
    blank = Tokens(starts, owners, flags, kinds, pieces)
    count = fill_stream(chunks, sizes.cumsum(), blank, places)
    return (
        Tokens(starts, owners[:count], flags[:count], kinds[:count], pieces),
        Places(places[0, :count], places[1, :count], places[2, :count]),
    )
