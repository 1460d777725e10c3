"""Passages as batches of pieces, each piece with its sentence and its position."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from graphrag.index.arrays import Ints, firsts, offsets
from graphrag.index.languages import ENGLISH, detect
from graphrag.index.lexicon import Names, spotted_names
from graphrag.index.passages import TEXT, Fields
from graphrag.index.pieces import OPENS_SENTENCE, STOP
from graphrag.index.tokens import Tokens, tokenize
from graphrag.index.words import Words

FIELDS = len(Fields._fields)
SEGMENTS = 63
"""A passage has at most this many segments, so that a set of them is one machine word. Each field
before the text is one. The text's are its sentences, or runs of them where there are too many."""
SENTENCE_GAP = 16
"""Added to the position at each sentence, so that no phrase reaches across two."""
LAST_POSITION = 0xFFFF

_BATCH_CHARACTERS = 2_000_000
_PASSAGE_OVERHEAD = 64  # characters; bounds the number of passages in a batch
_LONGEST_SENTENCE = 80  # pieces; text with no punctuation is cut all the same
_PLAINLY_ENGLISH = 0.25  # the share of English stop words that makes detection needless


@dataclass(frozen=True)
class Batch:
    """Consecutive passages. `tokens` has a text for each of their fields."""

    first: int
    tokens: Tokens
    segments: Ints
    positions: Ints
    names: Names
    languages: list[str]
    sentence_counts: Ints
    sentence_starts: Ints
    """Where each segment of each passage's text starts, in characters."""

    def __len__(self) -> int:
        return len(self.languages)


def batch_ranges(passages: Sequence[Fields]) -> list[range]:
    """Split the passages into batches of about equal, bounded size."""
    sizes = np.array([sum(map(len, fields)) for fields in passages], np.int64)
    before = offsets(sizes + _PASSAGE_OVERHEAD)
    shares = np.linspace(0, before[-1], before[-1] // _BATCH_CHARACTERS + 2)
    return [range(*pair) for pair in pairwise(np.searchsorted(before, shares).tolist())]


def read_batch(passages: Sequence[Fields], words: Words, chosen: range) -> Batch:
    own = passages[chosen.start : chosen.stop]
    texts = [text for fields in own for text in fields]
    tokens, places = tokenize(texts, words)
    passage, field = np.divmod(tokens.texts, FIELDS)

    at = np.arange(len(passage), dtype=np.int32)
    opens_sentence = tokens.flags & OPENS_SENTENCE != 0
    opens = (at - np.maximum.accumulate(at * opens_sentence)) % _LONGEST_SENTENCE == 0
    before = offsets(opens)
    sentence = before[1:] - 1 - before[tokens.starts][tokens.texts]
    room = SEGMENTS - TEXT
    sentences = np.maximum(np.diff(before[tokens.starts]), room)[tokens.texts]
    segments = field + (field == TEXT) * (sentence * room // sentences)
    positions = at + SENTENCE_GAP * before[1:]
    positions -= positions[tokens.starts[passage * FIELDS]]

    heads = firsts(passage, segments)
    heads = heads[field[heads] == TEXT]
    starts = np.where(opens_sentence[heads], places.sentence_starts[heads], places.starts[heads])
    sizes = np.diff(tokens.starts[::FIELDS])
    stop_words = np.bincount(passage[tokens.flags & STOP != 0], minlength=len(own))
    is_english = (stop_words > _PLAINLY_ENGLISH * sizes + 1).tolist()
    return Batch(
        first=chosen.start,
        tokens=tokens,
        segments=segments.astype(np.int8),
        positions=np.minimum(positions, LAST_POSITION).astype(np.uint16),
        names=spotted_names(tokens, places, texts),
        languages=[
            ENGLISH if english else detect(fields.text or fields.title)
            for fields, english in zip(own, is_english, strict=True)
        ],
        sentence_counts=np.bincount(passage[heads], minlength=len(own)),
        sentence_starts=starts.astype(np.uint16),
    )
