"""The engine's numbers as hits, each with its text and its evidence path.

The text is an indexed passage, a longer or shorter stretch around its best sentence, or a stretch
that was chosen for a budget.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from graphrag.arrays import Ints, Records, pack_pairs
from graphrag.index.corpus import Tables
from graphrag.model import EvidencePath, Hit, Passage, Step
from graphrag.search.buffers import Rankings
from graphrag.search.expansion import Term
from graphrag.search.questions import Analyser
from graphrag.text.passages import PASSAGE_CHARACTERS

MOST_REMEMBERED = 30_000
"""Passages that are kept decoded, each with its document's metadata."""
Matcher = Callable[[str], list[tuple[int, int]]]
"""Where the words of a question stand in a text."""

_read_metadata = msgspec.json.Decoder().decode


class DecodedPassage(Struct, gc=False):
    """An indexed passage as Python's values."""

    id: str
    title: str
    metadata: bytes
    """As JSON, since each hit gets a dict of its own; empty if there is none."""
    text: str
    start: int
    end: int


class HitMaker:
    """A search makes ten hits in about the time that it takes to find them. So this works on whole
    columns where it can, and keeps what it has decoded."""

    def __init__(self, tables: Tables, analyser: Analyser) -> None:
        self._tables, self._analyser = tables, analyser
        outline, remember = tables.outline, lru_cache(MOST_REMEMBERED)
        self._relations, self._starts = tables.graph.relations.all(), tables.passages["start"]
        self._first_sentences = tables.first_sentences.data
        self._sentence_starts = tables.sentence_starts.data
        self._spelling = remember(tables.graph.spellings.reader())
        self._heading = remember(outline.headings.reader())
        self._table_header = remember(outline.table_headers.reader())
        self._passage = remember(_passage_decoder(tables))

    def paths(self, steps: Records, with_sentences: bool = False) -> list[EvidencePath]:
        """The path that ends at each of the steps."""
        passage, spelling, relations = self._passage, self._spelling, self._relations
        paths: list[EvidencePath] = []
        for parent, number, via, relation, tie_passage, tie_sentence in steps.tolist():
            if via < 0:
                step = Step(passage(number).id)
            elif tie_sentence < 0 or not with_sentences:
                step = Step(passage(number).id, spelling(via), relations[relation])
            else:
                tie, row = passage(tie_passage), self._first_sentences[tie_passage] + tie_sentence
                is_last = row + 1 == self._first_sentences[tie_passage + 1]
                end = None if is_last else self._sentence_starts[row + 1]
                sentence = tie.text[self._sentence_starts[row] : end].strip()
                step = Step(
                    passage(number).id, spelling(via), relations[relation], sentence, tie.id
                )
            paths.append((step,) if parent < 0 else (*paths[parent], step))
        return paths

    def hits(
        self, found: Rankings, texts: Sequence[str], terms: Sequence[Sequence[Term]], length: int
    ) -> list[list[Hit]]:
        """Each question's hits, for the first profile, with at most `length` characters each."""
        table = found.hits[0]
        is_hit = table["path"] >= 0
        table = table.ravel() if is_hit.all() else table[is_hit]
        paths, numbers = self.paths(found.steps, with_sentences=True), table["passage"].tolist()
        rows = zip(
            map(self._passage, numbers),
            table["score"].tolist(),
            *table["parts"].T.tolist(),
            map(paths.__getitem__, table["path"].tolist()),
            self._headings(table["passage"], table["sentence"]),
            self._table_headers(table["passage"]),
            table["reranker"].tolist(),
            strict=False,
        )
        hits = [
            Hit(
                own.id, own.title, score, edge, path, coverage, evidence,
                own.text, own.start, own.end, heading, header,
                _read_metadata(own.metadata) if own.metadata else {}, (), reranker,
            )
            for own, score, edge, path, coverage, evidence, heading, header, reranker in rows
        ]  # fmt: skip
        if length != PASSAGE_CHARACTERS:
            asked = np.nonzero(is_hit)[0].tolist()
            for at, sentence in enumerate(table["sentence"].tolist()):
                cut = self.excerpt(texts[asked[at]], numbers[at], sentence, length)
                hits[at] = replace(hits[at], **asdict(cut))
        return self._by_question(hits, numbers, is_hit.sum(axis=1).tolist(), terms)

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
        rows = zip(
            stretches.tolist(),
            ranked["parts"].tolist(),
            map(paths.__getitem__, ranked["path"].tolist()),
            self._headings(stretches["passage"], stretches["sentence"]),
            self._table_headers(stretches["first"], stretches["start"]),
            ranked["reranker"].tolist(),
            strict=False,
        )
        hits, numbers, counts = [], [], [0] * len(texts)
        for stretch, (edge, path, _), evidence, heading, header, reranker in rows:
            question, _, first, last, start, end, best, _, score = stretch
            own = self._passage(first)
            text = own.text
            if last > first:
                text += "".join(self._passage(at).text for at in range(first + 1, last + 1))
            text = text[start - own.start : end - own.start].lstrip()
            start, text = end - len(text), text.rstrip()
            if len(text) > characters:
                matches = self._analyser.matches(texts[question], text)
                low, high = _within_sentence(text, matches, characters)
                start, text = start + low, text[low:high]
            if text:
                hit = Hit(
                    own.id, own.title, score, edge, path, score - edge - path, evidence,
                    text, start, start + len(text), heading, header,
                    _read_metadata(own.metadata) if own.metadata else {}, (), reranker,
                )  # fmt: skip
                hits.append(hit)
                numbers.append(best)
                counts[question] += 1
        return self._by_question(hits, numbers, counts, terms)

    def excerpt(self, question: str, number: int, sentence: int, length: int) -> Passage:
        """At most `length` characters around one sentence of a passage."""
        numbers, sentences, own = np.array([number]), np.array([sentence]), self._passage(number)
        text, start = own.text, own.start
        if length != PASSAGE_CHARACTERS:
            [focus] = self._sentence_offsets(numbers, sentences).tolist()
            matcher = partial(self._analyser.matches, question)
            text, start = _resize(self._tables, number, focus, length, matcher)
        heading = next(self._headings(numbers, sentences))
        header = next(self._table_headers(numbers, np.array([start])))
        return Passage(text, start, start + len(text), heading, header)

    def _by_question(
        self,
        hits: list[Hit],
        numbers: list[int],
        counts: list[int],
        terms: Sequence[Sequence[Term]],
    ) -> list[list[Hit]]:
        """Divide the hits, and note in each the words of its passage that stood in for others."""
        every, first, within = [], 0, self._tables.postings.within
        for count, own_terms in zip(counts, terms, strict=True):
            substitutes = [
                (variant.term, (term.word, variant.substitute))
                for term in own_terms
                if term.expansion.substitute
                for variant in term.expansion.variants
            ]
            for at in range(first, first + count) if substitutes else ():
                own = numbers[at]
                if held := [pair for term, pair in substitutes if within(term, own, own + 1)]:
                    hits[at] = replace(hits[at], corrections=tuple(held))
            every.append(hits[first : first + count])
            first += count
        return every

    def _headings(self, numbers: Ints, sentences: Ints) -> Iterator[str]:
        """Of the section that holds each of these sentences of these passages."""
        if not len(self._tables.outline.headings.utf8):
            return repeat("")
        return map(
            self._heading, self._sections(numbers, self._sentence_offsets(numbers, sentences))
        )

    def _table_headers(self, numbers: Ints, offsets: Ints | None = None) -> Iterator[str]:
        """Of the table at each offset of a passage's document; by default, the passage's start."""
        if not len(self._tables.outline.table_headers.utf8):
            return repeat("")
        offsets = self._starts[numbers] if offsets is None else offsets
        return map(self._table_header, self._sections(numbers, offsets))

    def _sentence_offsets(self, numbers: Ints, sentences: Ints) -> Ints:
        """Where each starts in its document. A passage with no words is one sentence."""
        firsts, starts = self._tables.first_sentences, self._starts[numbers]
        rows = firsts[numbers] + sentences
        has_words = rows < firsts[numbers + 1]
        starts[has_words] += self._tables.sentence_starts[rows[has_words]]
        return starts

    def _sections(self, numbers: Ints, offsets: Ints) -> list[int]:
        places = pack_pairs(self._tables.owners[numbers], offsets)
        return (self._tables.outline.places.searchsorted(places, "right") - 1).tolist()


def _passage_decoder(tables: Tables) -> Callable[[int], DecodedPassage]:
    contents, starts = tables.contents, tables.passages["start"].data
    owners, columns = contents.owners.data, (contents.ids, contents.titles, contents.metadata)
    (ids, id_at), (titles, title_at), (metadata, metadata_at), (texts, text_at) = (
        (strings.utf8.data, strings.starts.data) for strings in (*columns, contents.texts)
    )

    def decode(number: int) -> DecodedPassage:
        document, start = owners[number], starts[number]
        text = texts[text_at[number] : text_at[number + 1]].tobytes().decode()
        first, stop = metadata_at[document], metadata_at[document + 1]
        return DecodedPassage(
            ids[id_at[document] : id_at[document + 1]].tobytes().decode(),
            titles[title_at[document] : title_at[document + 1]].tobytes().decode(),
            metadata[first:stop].tobytes() if stop - first > len("{}") else b"",
            text,
            start,
            start + len(text),
        )

    return decode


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
