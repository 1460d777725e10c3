"""The text that a hit shows: an indexed passage, or a longer or shorter stretch around its best."""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from msgspec import Struct

from graphrag.index.tables import Tables
from graphrag.text.outline import Outline
from graphrag.text.passages import PASSAGE_CHARACTERS

MOST_REMEMBERED = 30_000
"""Passages that are kept decoded, each with its document's metadata."""
Matcher = Callable[[str], list[tuple[int, int]]]
"""Where the words of a question stand in a text."""


class Indexed(Struct, gc=False):
    """An indexed passage, decoded."""

    number: int
    id: str
    title: str
    metadata: str
    text: str
    start: int
    sentences: tuple[int, ...]
    """Where each starts in `text`, and the last one's end."""
    place: int
    """Of its start, as in `Outline.places`."""
    section: int
    last_section: int


class Excerpts:
    def __init__(self, tables: Tables) -> None:
        self._tables, contents, outline = tables, tables.contents, tables.outline
        self._id, self._title = contents.ids.reader(), contents.titles.reader()
        self._metadata, self._text = contents.metadata.reader(), contents.texts.reader()
        self._owners, self._starts = contents.owners.data, tables.passages["start"].data
        self._first_sentences = tables.first_sentences.data
        self._sentence_starts, self._places = tables.sentence_starts.data, outline.places.data
        self._heading = lru_cache(MOST_REMEMBERED)(outline.headings.reader())
        self._table_header = lru_cache(MOST_REMEMBERED)(outline.table_headers.reader())
        self.passage = lru_cache(MOST_REMEMBERED)(self._decode)

    def cut(
        self, passage: Indexed, sentence: int, length: int, matcher: Matcher
    ) -> tuple[str, int, int, str, str]:
        """The fields of a `Passage` of at most `length` characters that holds the sentence."""
        text, start, first = passage.text, passage.start, passage.section
        offset, section = passage.sentences[sentence], first
        if passage.last_section > first:
            section = bisect_right(self._places, passage.place + offset, first) - 1
        if length != PASSAGE_CHARACTERS:
            text, start = _resize(self._tables, passage.number, start + offset, length, matcher)
            first = bisect_right(self._places, passage.place + start - passage.start) - 1
        return text, start, start + len(text), self._heading(section), self._table_header(first)

    def _decode(self, number: int) -> Indexed:
        document, start, text = self._owners[number], self._starts[number], self._text(number)
        rows = slice(self._first_sentences[number], self._first_sentences[number + 1])
        place = Outline.place(document, start)
        section = bisect_right(self._places, place) - 1
        return Indexed(
            number,
            self._id(document),
            self._title(document),
            self._metadata(document),
            text,
            start,
            (*(self._sentence_starts[rows] or [0]), len(text)),  # no words are one sentence
            place,
            section,
            bisect_right(self._places, place + len(text), section) - 1,
        )


def _resize(
    tables: Tables, passage: int, focus: int, length: int, matcher: Matcher
) -> tuple[str, int]:
    """Grow from the passage, or from its best sentence, by a sentence on each side in turn."""
    [first], [stop] = tables.contents.passage_ranges(tables.owners[passage : passage + 1])
    starts = tables.passages["start"][first:stop]
    stop = first + np.searchsorted(starts, focus + length, side="right")
    first += max(np.searchsorted(starts, focus - length, side="right") - 1, 0)
    [text] = tables.texts.join(np.array([first]), np.array([stop]))
    starts, rows = tables.passages["start"][first:stop], tables.first_sentences[first : stop + 1]
    origin = int(starts[0])
    sentence_starts = starts.repeat(np.diff(rows)) + tables.sentence_starts[rows[0] : rows[-1]]
    edges = np.append(starts, origin + len(text))
    cuts = np.union1d(sentence_starts, edges)
    low, high = np.searchsorted(cuts, edges[passage - first :][:2]).tolist()
    if cuts[high] - cuts[low] > length:
        low = int(np.searchsorted(cuts, focus))
        high = low + 1
    bounds = (cuts - origin).tolist()
    if bounds[high] - bounds[low] > length:
        sentence = text[bounds[low] : bounds[high]]
        start, end = _within_sentence(sentence, matcher(sentence), length)
        return sentence[start:end], origin + bounds[low] + start
    size = None
    while size != high - low:
        size = high - low
        high += high + 1 < len(bounds) and bounds[high + 1] - bounds[low] <= length
        low -= low > 0 and bounds[high] - bounds[low - 1] <= length
    return text[bounds[low] : bounds[high]], origin + bounds[low]


def _within_sentence(text: str, matches: list[tuple[int, int]], length: int) -> tuple[int, int]:
    """The stretch that holds the most matches, cut at spaces where there are any."""
    first, first_end = max(
        matches,
        key=lambda match: sum(
            match[0] <= start and end <= match[0] + length for start, end in matches
        ),
        default=(0, 0),
    )
    start = min(first, len(text) - length)
    if start < first and (space := text.find(" ", max(start - 1, 0), first)) >= 0:
        start = space + 1
    if start + length >= len(text):
        return start, len(text)
    space = text.rfind(" ", max(first_end, start + 1), start + length + 1)
    return start, space if space >= 0 else start + length
