"""A batch of texts as one stream of pieces. Documents, names and questions all go through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from graphrag.index import words
from graphrag.index.arrays import Ints, Keys, offsets, ranges

_WORD = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_TOKEN = "|".join(
    [
        r"(?:\p{Lu}|St|Dr|Mrs?|Ms|Jr|Sr|Mt)\.",  # an initial ends no sentence
        rf"{_WORD}(?:[-_]{_WORD})*",
        r"""[.!?]["”)]?\s""",
        r"""[。、\n,;:()\[\]"“”「」《》/|]""",
    ]
)
AFTER_PAUSE = 1024
"""A flag beside those of `words`: punctuation, or the start of the text, comes just before."""
AFTER_FULL_STOP = 2048


@dataclass(frozen=True)
class Tokens:
    """The pieces of some texts in reading order, punctuation left out."""

    starts: Ints
    """Where each text's pieces start, and the last one's end."""
    texts: Ints
    """The text that each piece is in."""
    flags: Ints
    kinds: Ints
    """For each piece, its row in the tables below."""
    keys: Keys
    terms: Keys
    """Two columns, with 0 for no term."""
    word_of_kind: Ints
    words: list[str]

    def spell(self, starts: Ints, lengths: Ints) -> list[str]:
        """The words, as written, that each span of pieces touches."""
        at = ranges(starts, lengths)
        kinds = self.kinds[at]
        word = self.word_of_kind[kinds]
        opens = (kinds == 0) | (self.word_of_kind[kinds - 1] != word)
        opens[offsets(lengths)[:-1]] = True
        spelled = [self.words[number] for number in word[opens].tolist()]
        bounds = offsets(opens)[offsets(lengths)].tolist()
        return [" ".join(spelled[a:b]) for a, b in pairwise(bounds)]


def tokenize(texts: Sequence[str], known: words.Vocabulary | None = None) -> Tokens:
    """Split the texts. Each distinct word is analysed once, or not at all if it is `known`."""
    column = pl.Series(texts, dtype=pl.String).str.normalize("NFKC")
    found = ("\n" + column).str.extract_all(_TOKEN)
    flat = found.explode()
    vocabulary = flat.unique(maintain_order=True)
    stream = flat.cast(pl.Enum(vocabulary)).to_physical().to_numpy()

    spellings = vocabulary.to_list()
    analysed = list(map((words.Vocabulary() if known is None else known).__getitem__, spellings))
    sizes = np.fromiter(map(len, analysed), np.int64, len(analysed)) // words.PIECE_BYTES
    table = np.frombuffer(b"".join(analysed), np.uint64).reshape(-1, 4)

    lengths = sizes[stream]
    kinds = ranges(offsets(sizes)[stream], lengths)
    flags = table[:, 3].astype(np.int16)[kinds]
    is_word = flags & words.PAUSE == 0
    at = np.flatnonzero(is_word)
    sentences = np.cumsum(flags & words.FULL_STOP != 0, dtype=np.int32)[at]
    flags = flags[at]
    flags[np.diff(at, prepend=-2) > 1] |= AFTER_PAUSE
    flags[np.diff(sentences, prepend=0) > 0] |= AFTER_FULL_STOP
    text_starts = offsets(lengths)[offsets(found.list.len().to_numpy().astype(np.int64))]
    starts = np.searchsorted(at, text_starts)
    return Tokens(
        starts=starts,
        texts=np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(starts)),
        flags=flags,
        kinds=kinds[at].astype(np.int32),
        keys=table[:, 0].copy(),
        terms=table[:, 1:3].copy(),
        word_of_kind=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        words=spellings,
    )
