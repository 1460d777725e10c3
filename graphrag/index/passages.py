"""Documents as passages, the unit that is indexed, and passages as batches of pieces."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import Ints, offsets
from graphrag.index.lexicon import Names, spotted_names
from graphrag.index.tokens import AFTER_FULL_STOP, Tokens, tokenize
from graphrag.index.words import Vocabulary
from graphrag.model import Document

SEGMENTS = 64
"""A passage is cut into at most this many segments, so a set of them is one machine word. The
first is the title. The others are sentences, or runs of sentences where there are too many."""

_PASSAGE_CHARACTERS = 2_000, 20_000
_BATCH_CHARACTERS = 2_000_000
_LONGEST_SENTENCE = 80  # pieces; text with no punctuation is cut all the same
_LAST_BREAK = re.compile(r"(?s).*\n\s*\n|.*(?:[.!?]\s|[。\n])|.*\s")


class Passages(NamedTuple):
    """Each document is one passage, unless it is far longer than is usual in its corpus."""

    owners: Ints
    """The document that each passage is from, in ascending order."""
    titles: list[str]
    texts: list[str]


@dataclass(frozen=True)
class Batch:
    """Consecutive passages. Their titles and texts alternate in `tokens`."""

    first: int
    tokens: Tokens
    segments: Ints
    names: Names

    def __len__(self) -> int:
        return len(self.tokens.starts) // 2


def split_passages(documents: Sequence[Document]) -> Passages:
    """BM25 makes up for length only so far: past that, a good paragraph would be drowned."""
    usual = median(len(document.text) for document in documents) if documents else 0
    limit = int(np.clip(4 * usual, *_PASSAGE_CHARACTERS))
    parts = [(n, text) for n, d in enumerate(documents) for text in _cut(d.text, limit)]
    return Passages(
        np.array([number for number, _ in parts], np.int32),
        [documents[number].title for number, _ in parts],
        [text for _, text in parts],
    )


def _cut(text: str, limit: int) -> Iterator[str]:
    """Parts of about equal length, ending with a paragraph or a sentence where they can."""
    start = 0
    while (left := len(text) - start) > limit:
        size = left // -(-left // limit)
        found = _LAST_BREAK.match(text, start + size * 3 // 4, start + size)
        end = found.end() if found else start + size
        yield text[start:end]
        start = end
    yield text[start:]


def batch_ranges(passages: Passages) -> list[range]:
    """Split the passages into batches of about equal, bounded size."""
    before = offsets(np.fromiter((len(text) + 64 for text in passages.texts), np.int64))
    shares = np.linspace(0, before[-1], before[-1] // _BATCH_CHARACTERS + 2)
    return [range(*pair) for pair in pairwise(np.searchsorted(before, shares).tolist())]


def read_batch(passages: Passages, known: Vocabulary, chosen: range) -> Batch:
    texts = [text for at in chosen for text in (passages.titles[at], passages.texts[at])]
    tokens = tokenize(texts, known)
    opens = tokens.flags & AFTER_FULL_STOP != 0
    at = np.arange(len(opens), dtype=np.int32)
    opens |= (at - np.maximum.accumulate(at * opens)) % _LONGEST_SENTENCE == 0
    before = offsets(opens)
    sentence = before[1:] - 1 - before[tokens.starts][tokens.texts]
    sentences = np.maximum(np.diff(before[tokens.starts]), SEGMENTS - 1)[tokens.texts]
    segments = (1 + sentence * (SEGMENTS - 1) // sentences) * (tokens.texts & 1)
    names = spotted_names(tokens)  # the last use of the words as written, which are bulky
    return Batch(chosen.start, replace(tokens, words=[]), segments.astype(np.int8), names)
