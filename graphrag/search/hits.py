"""The engine's numbers as hits, each with its text and its evidence path.

The text is an indexed passage, a longer or shorter stretch around its best sentence, or a stretch
that was chosen for a budget.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from graphrag.arrays import Records
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Passage, Step
from graphrag.search.buffers import Rankings
from graphrag.search.expansion import Term
from graphrag.search.questions import Analyser
from graphrag.text.passages import PASSAGE_CHARACTERS, Outline

MOST_REMEMBERED = 30_000
"""Passages that are kept decoded, each with its document's metadata; and as many steps."""
Matcher = Callable[[str], list[tuple[int, int]]]
"""Where the words of a question stand in a text."""

_STEP_FIELDS = "passage", "via", "relation", "tie_passage", "tie_sentence"
_read_metadata = msgspec.json.Decoder().decode


class DecodedPassage(Struct, gc=False):
    """An indexed passage as Python's values."""

    id: str
    title: str
    metadata: str
    text: str
    start: int
    end: int
    heading: str
    table_header: str
    headings: tuple[str, ...]
    """Of each sentence, if they are not all under `heading`."""


class HitMaker:
    def __init__(self, tables: Tables, analyser: Analyser) -> None:
        self._tables, self._analyser = tables, analyser
        contents, outline = tables.contents, tables.outline
        self._id, self._title = contents.ids.reader(), contents.titles.reader()
        self._metadata, self._text = contents.metadata.reader(), contents.texts.reader()
        self._spelling = tables.graph.spellings.reader()
        self._relations = tables.graph.relations.all()
        self._owners, self._starts = contents.owners.data, tables.passages["start"].data
        self._first_sentences = tables.first_sentences.data
        self._sentence_starts, self._places = tables.sentence_starts.data, outline.places.data
        self._has_sections = len(outline.places) > contents.ids.size
        self._heading = lru_cache(MOST_REMEMBERED)(outline.headings.reader())
        self._table_header = lru_cache(MOST_REMEMBERED)(outline.table_headers.reader())
        self._passage = lru_cache(MOST_REMEMBERED)(self._decode)
        self._step = lru_cache(MOST_REMEMBERED)(self._make_step)

    def paths(self, steps: Records, with_sentences: bool = False) -> list[EvidencePath]:
        """The path that ends at each of the steps."""
        fields = _STEP_FIELDS if with_sentences else _STEP_FIELDS[:-2]
        paths = list(map(self._step, *[steps[field].tolist() for field in fields]))
        for at, parent in enumerate(steps["parent"].tolist()):
            if parent >= 0:
                paths[at] = paths[parent] + paths[at]
        return paths

    def hits(
        self, found: Rankings, texts: Sequence[str], terms: Sequence[Sequence[Term]], length: int
    ) -> list[list[Hit]]:
        """Each question's hits, for the first profile, with at most `length` characters each."""
        if not len(found.steps):
            return [[] for _ in texts]
        paths, table = self.paths(found.steps, with_sentences=True), found.hits[0].ravel()
        numbers, sentences = table["passage"].tolist(), table["sentence"].tolist()
        rows = zip(
            table["path"].tolist(),
            map(self._passage, numbers),
            sentences,
            table["score"].tolist(),
            *table["parts"].T.tolist(),
            table["reranker"].tolist(),
            strict=True,
        )
        hits = [
            Hit(
                own.id, own.title, score, edge, path, coverage, paths[last],
                own.text, own.start, own.end,
                own.headings[sentence] if own.headings else own.heading,
                own.table_header, _read_metadata(own.metadata), (), reranker,
            ) if last >= 0 else None
            for last, own, sentence, score, edge, path, coverage, reranker in rows
        ]  # fmt: skip
        every, top_k = [], found.hits.shape[-1]
        for number, question in enumerate(texts):
            first = number * top_k
            own_hits = list(filter(None, hits[first : first + top_k]))
            if length != PASSAGE_CHARACTERS:
                for at, hit in enumerate(own_hits, first):
                    cut = self.excerpt(question, numbers[at], sentences[at], length)
                    own_hits[at - first] = replace(hit, **asdict(cut))
            every.append(self._corrected(own_hits, numbers[first : first + top_k], terms[number]))
        return every

    def stretches(
        self,
        found: Rankings,
        stretches: Records,
        texts: Sequence[str],
        terms: Sequence[Sequence[Term]],
        characters: int,
    ) -> list[list[Hit]]:
        """Each question's hits, one for each of its stretches, with its document's path.

        What a stretch's score differs by from its document's counts as coverage.
        """
        paths = self.paths(found.steps, with_sentences=True)
        ranked = found.hits[0].ravel().take(stretches["hit"])
        documents = zip(
            ranked["path"].tolist(),
            ranked["parts"].tolist(),
            ranked["reranker"].tolist(),
            strict=True,
        )
        every: list[list[Hit]] = [[] for _ in texts]
        numbers: list[list[int]] = [[] for _ in texts]
        for stretch, document in zip(stretches.tolist(), documents, strict=True):
            question, _, first, last, start, end, best, sentence, score = stretch
            leaf, (edge, path, _), reranker = document
            opening, own = self._passage(first), self._passage(best)
            text = opening.text
            if last > first:
                text += "".join(self._passage(at).text for at in range(first + 1, last + 1))
            text = text[start - opening.start : end - opening.start].lstrip()
            start, text = end - len(text), text.rstrip()
            if len(text) > characters:
                matches = self._analyser.matches(texts[question], text)
                low, high = _within_sentence(text, matches, characters)
                start, text = start + low, text[low:high]
            if text:
                header = (
                    self._table_header(self._section(first, start)) if self._has_sections else ""
                )
                hit = Hit(
                    own.id, own.title, score, edge, path, score - edge - path, paths[leaf],
                    text, start, start + len(text),
                    own.headings[sentence] if own.headings else own.heading,
                    header, _read_metadata(own.metadata), (), reranker,
                )  # fmt: skip
                every[question].append(hit)
                numbers[question].append(best)
        return list(map(self._corrected, every, numbers, terms))

    def excerpt(self, question: str, number: int, sentence: int, length: int) -> Passage:
        """At most `length` characters around one sentence of a passage."""
        own = self._passage(number)
        heading = own.headings[sentence] if own.headings else own.heading
        if length == PASSAGE_CHARACTERS:
            return Passage(own.text, own.start, own.end, heading, own.table_header)
        focus = own.start + self._sentences(number)[sentence]
        matcher = partial(self._analyser.matches, question)
        text, start = _resize(self._tables, number, focus, length, matcher)
        header = self._table_header(self._section(number, start))
        return Passage(text, start, start + len(text), heading, header)

    def _corrected(self, hits: list[Hit], numbers: list[int], terms: Sequence[Term]) -> list[Hit]:
        """The hits, each with the words of its passage that stood in for words of the question."""
        substitutes = [
            (variant.term, (term.word, variant.substitute))
            for term in terms
            if term.expansion.substitute
            for variant in term.expansion.variants
        ]
        within = self._tables.postings.within
        for at, number in enumerate(numbers[: len(hits)] if substitutes else ()):
            if found := [pair for term, pair in substitutes if within(term, number, number + 1)]:
                hits[at] = replace(hits[at], corrections=tuple(found))
        return hits

    def _make_step(
        self, passage: int, via: int, relation: int, tie_passage: int = -1, tie_sentence: int = -1
    ) -> EvidencePath:
        """A path of one step."""
        id_ = self._id(self._owners[passage])
        if via < 0:
            return (Step(id_),)
        name, kind = self._spelling(via), self._relations[relation]
        if tie_sentence < 0:
            return (Step(id_, name, kind),)
        tie = self._passage(tie_passage)
        start, end = [*self._sentences(tie_passage), None][tie_sentence : tie_sentence + 2]
        return (Step(id_, name, kind, tie.text[start:end].strip(), tie.id),)

    def _decode(self, number: int) -> DecodedPassage:
        document, start, text = self._owners[number], self._starts[number], self._text(number)
        end, heading, header, headings = start + len(text), "", "", tuple[str, ...]()
        if self._has_sections:
            section = self._section(number, start)
            heading, header = self._heading(section), self._table_header(section)
            if self._section(number, end) > section:
                sections = (self._section(number, start + at) for at in self._sentences(number))
                headings = tuple(map(self._heading, sections))
        names = self._id(document), self._title(document), self._metadata(document)
        return DecodedPassage(*names, text, start, end, heading, header, headings)

    def _sentences(self, number: int) -> Sequence[int]:
        """Where each starts in the passage's text. A text with no words is one sentence."""
        first, stop = self._first_sentences[number : number + 2]
        return self._sentence_starts[first:stop] or [0]

    def _section(self, number: int, offset: int) -> int:
        """The section that holds this offset of the passage's document."""
        return bisect_right(self._places, Outline.place(self._owners[number], offset)) - 1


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
