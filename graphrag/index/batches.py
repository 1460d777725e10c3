"""Passages as batches of pieces, each piece with its sentence and its position."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from graphrag.arrays import Bools, Ints, firsts, offsets, ranges
from graphrag.index.entities import Names, spotted_names
from graphrag.text.languages import first_guesses
from graphrag.text.passages import TEXT, Fields
from graphrag.text.tokens import Tokens, tokenize
from graphrag.text.words import OPENS_SENTENCE, Words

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
    passage = tokens.texts // FIELDS
    opens_sentence = tokens.flags & OPENS_SENTENCE != 0
    sentences = _sentences_before(opens_sentence)
    segments = _segments(tokens, sentences)

    positions = np.arange(len(passage)) + SENTENCE_GAP * sentences[1:]
    positions -= positions[tokens.starts[::FIELDS][passage]]
    heads = firsts(passage, segments)
    heads = heads[segments[heads] >= TEXT]
    starts = np.where(opens_sentence[heads], places.sentence_starts[heads], places.starts[heads])
    return Batch(
        first=chosen.start,
        tokens=tokens,
        segments=segments,
        positions=np.minimum(positions, LAST_POSITION).astype(np.uint16),
        names=spotted_names(tokens, places, texts),
        languages=first_guesses([f.text or f.title for f in own], tokens, tokens.starts[::FIELDS]),
        sentence_counts=np.bincount(passage[heads], minlength=len(own)),
        sentence_starts=starts.astype(np.uint16),
    )


def _sentences_before(opens_sentence: Bools) -> Ints:
    """How many sentences open before each piece, and in all."""
    opens = opens_sentence.copy()
    starts = np.flatnonzero(opens)
    cuts = (np.diff(starts, append=len(opens)) - 1) // _LONGEST_SENTENCE
    opens[starts.repeat(cuts) + _LONGEST_SENTENCE * ranges(np.ones_like(cuts), cuts)] = True
    return offsets(opens)


def _segments(tokens: Tokens, sentences: Ints) -> Ints:
    """Each piece's segment. They are worked out for each sentence, of which there are fewer."""
    first_sentences = sentences[tokens.starts]
    counts, capacity = np.diff(first_sentences), SEGMENTS - TEXT
    field = np.repeat(np.arange(len(counts)) % FIELDS, counts)
    number = ranges(np.zeros_like(counts), counts)
    squeezed = number * capacity // np.maximum(counts, capacity).repeat(counts)
    return (field + (field == TEXT) * squeezed).astype(np.int8)[sentences[1:] - 1]
