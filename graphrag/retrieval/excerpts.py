"""The text that a hit shows: an indexed passage, or a longer or shorter stretch around its best."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from graphrag.index.arrays import Ints
from graphrag.index.passages import PASSAGE_CHARACTERS, TEXT
from graphrag.index.postings import FULL_WEIGHT
from graphrag.index.tables import Tables
from graphrag.retrieval.questions import Term

Columns = tuple[list[str], list[int], list[int], list[str], list[str]]
"""The fields of some `Passage`s."""
Matcher = Callable[[int, str], list[tuple[int, int]]]
"""Where the words of an excerpt's question stand in a text, given the excerpt's position."""


def best_place(tables: Tables, terms: Sequence[Term], document: int) -> tuple[int, int]:
    """The document's passage with the best BM25 score, and that passage's best sentence."""
    [first], [stop] = tables.contents.passage_ranges(np.array([document]))
    scores, held = np.zeros(stop - first), []
    for term in terms:
        weights, segments = np.zeros(stop - first), np.zeros(stop - first, np.int64)
        for variant in term.meant.variants:
            rows = tables.postings.within(variant.term, first, stop)
            at = rows["passage"] - first
            weights[at] = np.maximum(weights[at], variant.weight * rows["weight"] / FULL_WEIGHT)
            segments[at] |= rows["segments"]
        scores += term.idf * weights
        held.append((term.idf, segments >> TEXT))
    best = int(scores.argmax())
    sentences: Counter[int] = Counter()
    for idf, segments in held:
        bits = int(segments[best])
        sentences.update({at: idf for at in range(bits.bit_length()) if bits >> at & 1})
    return int(first) + best, max(sorted(sentences), key=sentences.__getitem__, default=0)


def excerpts(
    tables: Tables, passages: Ints, sentences: Ints, length: int, matcher: Matcher
) -> Columns:
    """For each passage, at most `length` characters that hold the given sentence."""
    rows = tables.passages[passages]
    focus = rows["start"] + _sentence_bounds(tables, passages, sentences)[0]
    if length == PASSAGE_CHARACTERS:
        texts, starts = tables.texts.join(passages, passages + 1), rows["start"]
    else:
        places = enumerate(zip(passages.tolist(), focus.tolist(), strict=True))
        cut = [_resize(tables, *place, length, matcher, at) for at, place in places]
        texts, starts = [text for text, _ in cut], np.array([start for _, start in cut], np.int64)
    ends = starts + np.fromiter(map(len, texts), np.int64, len(texts))
    outline = tables.outline
    headings = outline.headings.take(outline.find(rows["document"], focus))
    headers = outline.table_headers.take(outline.find(rows["document"], starts))
    return texts, starts.tolist(), ends.tolist(), headings, headers


def sentence_texts(tables: Tables, passages: Ints, sentences: Ints) -> list[str]:
    distinct, inverse = np.unique(passages, return_inverse=True)
    texts = tables.texts.join(distinct, distinct + 1)
    starts, ends = _sentence_bounds(tables, passages, sentences)
    spans = zip(inverse.tolist(), starts.tolist(), ends.tolist(), strict=True)
    return [texts[at][start:end].strip() for at, start, end in spans]


def _sentence_bounds(tables: Tables, passages: Ints, sentences: Ints) -> tuple[Ints, Ints]:
    """In characters from the passage's start. A passage with no words is one sentence."""
    rows, stops = tables.first_sentences[passages] + sentences, tables.first_sentences[passages + 1]
    starts, ends = np.zeros(len(rows), np.int64), np.full(len(rows), PASSAGE_CHARACTERS)
    starts[rows < stops] = tables.sentence_starts[rows[rows < stops]]
    ends[rows + 1 < stops] = tables.sentence_starts[rows[rows + 1 < stops] + 1]
    return starts, ends


def _resize(
    tables: Tables, passage: int, focus: int, length: int, matcher: Matcher, number: int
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
        start, end = _within_sentence(sentence, matcher(number, sentence), length)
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
