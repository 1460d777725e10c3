"""The engine's numbers as hits, each with its text and its evidence path.

The text is an indexed passage, or a longer or shorter stretch around its best sentence.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from graphrag.arrays import Records
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Step
from graphrag.search.buffers import Rankings
from graphrag.search.expansion import Term
from graphrag.search.questions import Analyser
from graphrag.text.passages import PASSAGE_CHARACTERS, Outline

MOST_REMEMBERED = 30_000
"""Passages that are kept decoded, each with its document's metadata."""
Matcher = Callable[[str], list[tuple[int, int]]]
"""Where the words of a question stand in a text."""


class DecodedPassage(Struct, gc=False):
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
        self, passage: DecodedPassage, sentence: int, length: int, matcher: Matcher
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

    def _decode(self, number: int) -> DecodedPassage:
        document, start, text = self._owners[number], self._starts[number], self._text(number)
        rows = slice(self._first_sentences[number], self._first_sentences[number + 1])
        place = Outline.place(document, start)
        section = bisect_right(self._places, place) - 1
        return DecodedPassage(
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


_STEP_FIELDS = "parent", "passage", "via", "relation", "tie_passage", "tie_sentence"
_read_metadata = msgspec.json.Decoder().decode


class HitMaker:
    def __init__(self, tables: Tables, analyser: Analyser) -> None:
        self.excerpts, self._analyser = Excerpts(tables), analyser
        self._postings, self._relations = tables.postings, tables.graph.relations.all()
        self._spelling = lru_cache(MOST_REMEMBERED)(tables.graph.spellings.reader())

    def paths(self, steps: Records, with_sentences: bool = False) -> list[EvidencePath]:
        """The path that ends at each of the steps."""
        passage, paths = self.excerpts.passage, list[EvidencePath]()
        rows = _rows(*map(steps.__getitem__, _STEP_FIELDS))
        for parent, number, via, relation, tie_passage, tie_sentence in rows:
            id_ = passage(number).id
            if via < 0:
                step = Step(id_)
            elif tie_sentence < 0 or not with_sentences:
                step = Step(id_, self._spelling(via), self._relations[relation])
            else:
                tie = passage(tie_passage)
                start, end = tie.sentences[tie_sentence : tie_sentence + 2]
                sentence = tie.text[start:end].strip()
                step = Step(id_, self._spelling(via), self._relations[relation], sentence, tie.id)
            paths.append((step,) if parent < 0 else (*paths[parent], step))
        return paths

    def hits(
        self, found: Rankings, texts: Sequence[str], terms: Sequence[Sequence[Term]], length: int
    ) -> list[list[Hit]]:
        """Each question's hits, for the first profile."""
        paths, top_k = self.paths(found.steps, with_sentences=True), found.hits.shape[-1]
        passage, cut, table = self.excerpts.passage, self.excerpts.cut, found.hits[0].ravel()
        parts = table["parts"]
        rows = _rows(
            *(table["path"], table["passage"], table["sentence"], table["score"]),
            *(parts[:, 0], parts[:, 1], parts[:, 2], table["reranker"]),
        )
        every: list[list[Hit]] = []
        for question, own_terms in zip(texts, terms, strict=True):
            mistyped = [term for term in own_terms if term.expansion.substitute]
            matcher, hits = partial(self._analyser.matches, question), []
            for row in islice(rows, top_k):
                last, number, sentence, score, edge, path, coverage, reranker = row
                if last < 0:
                    continue
                best = passage(number)
                text, start, end, heading, header = cut(best, sentence, length, matcher)
                metadata = _read_metadata(best.metadata)
                corrections = self._corrections(mistyped, number) if mistyped else ()
                hit = Hit(
                    best.id, best.title, score, edge, path, coverage, paths[last],
                    text, start, end, heading, header, metadata, corrections, reranker,
                )  # fmt: skip
                hits.append(hit)
            every.append(hits)
        return every

    def _corrections(self, mistyped: list[Term], passage: int) -> tuple[tuple[str, str], ...]:
        """The words of the passage that stood in for words of the question."""
        return tuple(
            (term.word, variant.substitute)
            for term in mistyped
            for variant in term.expansion.variants
            if self._postings.within(variant.term, passage, passage + 1)
        )


def _rows(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """One at a time. A list of them all would keep the garbage collector busy."""
    return zip(*map(np.ndarray.tolist, columns), strict=True)
