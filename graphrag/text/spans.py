"""Finding a chunk or a quote in documents, though its spacing, case or markup may differ.

Text that is not there exactly is compared by its letters and digits alone, in short runs of them,
or shingles. So a title put before a chunk, or a link that kept its address, does no harm.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from graphrag.arrays import Ints
from graphrag.model import Document

SHINGLE = 24  # letters and digits in a row
LEAST_SHARE = 1 / 3
"""Of a text's shingles must be found. The rest may be markup, or lie in the next document."""
_PROBES = 8  # shingles that are looked for in the whole of a document
_MOST_SHINGLES = 64  # of one text, when all documents are searched
_MOST_OCCURRENCES = 50
_LONGEST_GAP = 48
"""A text that skips more letters of the document than this is two stretches, of which the longer
counts. Otherwise it would be credited with what it left out."""
_NOT_LETTERS = re.compile(r"[\W_]+")

Stretch = tuple[int, int]


class Locator:
    """One document's text, ready to have others looked for in it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, text: str, near: int | None = None) -> list[Stretch]:
        """The start and end of each place that holds the text, or only of the one nearest."""
        if near is not None and near >= 0 and self.text.startswith(text, near):
            return [(near, near + len(text))]
        found = [(at, at + len(text)) for at in _occurrences(text, self.text)]
        found = found or [self._in_characters(text, *at) for at in self._by_letters(_letters(text))]
        return found if near is None else sorted(found, key=lambda at: abs(at[0] - near))[:1]

    @cached_property
    def _letters(self) -> str:
        return _letters(self.text)

    @cached_property
    def _positions(self) -> Ints:
        """Where each of its letters is in the text."""
        blanked = _NOT_LETTERS.sub(lambda found: " " * len(found[0]), self.text)
        return np.flatnonzero(np.frombuffer(blanked.encode("utf-32-le"), np.uint32) != ord(" "))

    def _by_letters(self, wanted: str) -> list[Stretch]:
        if whole := [(at, at + len(wanted)) for at in _occurrences(wanted, self._letters)]:
            return whole
        matches = self._longest_chain(wanted)
        if not matches or len(matches) < LEAST_SHARE * len(_shingle_starts(wanted)):
            return []
        (first, start), (last, end) = matches[0], matches[-1]
        before = _common_length(wanted[:first][::-1], self._letters[:start][-first:][::-1])
        after = _common_length(wanted[last:], self._letters[end : end + len(wanted) - last])
        return [(start - before, end + after)]

    def _longest_chain(self, wanted: str) -> list[Stretch]:
        """Where shingles start in `wanted` and in the document, in one order and close together."""
        starts, letters = _shingle_starts(wanted), self._letters
        offsets = [
            found - at
            for at in starts[:: max(len(starts) // _PROBES, 1)]
            for found in _occurrences(wanted[at : at + SHINGLE], letters)
        ]
        if not offsets:
            return []
        offset = max(offsets, key=lambda one: sum(abs(one - o) <= _LONGEST_GAP for o in offsets))
        matches, position = [], max(offset - len(wanted) // 2, 0)
        for at in starts:
            found = letters.find(wanted[at : at + SHINGLE], position, offset + 2 * len(wanted))
            if found >= 0:
                matches.append((at, found))
                position = found + 1
        chains = [matches[:1]]
        for (before, found_before), (at, found) in pairwise(matches):
            if (found - found_before) - (at - before) > _LONGEST_GAP:
                chains.append([])
            chains[-1].append((at, found))
        return max(chains, key=len)

    def _in_characters(self, text: str, first: int, stop: int) -> Stretch:
        """From a stretch of letters, with the punctuation that the text has at either end too."""
        start, end = int(self._positions[first]), int(self._positions[stop - 1]) + 1
        opening, *_, closing = re.split(r"[^\W_]+", text.strip())
        start -= _common_length(
            opening[::-1], self.text[max(start - len(opening), 0) : start][::-1]
        )
        return start, end + _common_length(closing, self.text[end : end + len(closing)])


def find_holders(texts: Sequence[str], documents: Sequence[Document]) -> list[list[str]]:
    """For each text, the ids of the documents that hold the most of it; none if none holds much."""
    import polars as pl

    shingles = [_spread_shingles(_letters(text)) for text in texts]
    holders = defaultdict(list)
    if wanted := sorted(set[str]().union(*shingles)):
        contents = pl.Series([_letters(f"{d.title} {d.text}") for d in documents], dtype=pl.String)
        held = contents.str.extract_many(wanted, overlapping=True).list.unique().to_list()
        for document, found in zip(documents, held, strict=True):
            for shingle in found:
                holders[shingle].append(document.id)

    def best(own: set[str]) -> list[str]:
        counts = Counter(id_ for shingle in own for id_ in holders[shingle])
        most = max(counts.values(), default=0)
        return sorted(id_ for id_, n in counts.items() if n == most >= LEAST_SHARE * len(own))

    return list(map(best, shingles))


def _letters(text: str) -> str:
    """In lower case, letter for letter: the dotted capital I alone would turn into two."""
    return _NOT_LETTERS.sub("", text).replace("İ", "i").lower().replace("ς", "\u03c3")


def _shingle_starts(letters: str) -> list[int]:
    last = len(letters) - SHINGLE
    return [*range(0, last, SHINGLE // 3), last] if last >= 0 else []


def _spread_shingles(letters: str) -> set[str]:
    last = max(len(letters) - SHINGLE, 0)
    starts = {last * step // (_MOST_SHINGLES - 1) for step in range(_MOST_SHINGLES)}
    return {letters[start : start + SHINGLE] for start in starts} - {""}


def _occurrences(wanted: str, text: str) -> list[int]:
    def each() -> Iterator[int]:
        at = -1
        while wanted and (at := text.find(wanted, at + 1)) >= 0:
            yield at

    return list(islice(each(), _MOST_OCCURRENCES))


def _common_length(one: str, other: str) -> int:
    """Of the start that the two share."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
