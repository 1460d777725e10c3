"""Filling a budget of tokens with the sentences that best answer a question.

The graph search ranks documents. Of those documents' passages the likeliest are read, and each of
their sentences gets a value:

    document * (DOCUMENT + DOCUMENT_IF_SHORT * short) + IF_SHORT * short
        + passage + proximity * (PROXIMITY + PROXIMITY_IF_LONG * (1 - short))

`document` is its document's score, `passage` its passage's BM25 score, and `proximity` the sum of
the idf of the question's terms, each decayed by its distance from the sentence, as in a positional
language model (Lv and Zhai, 2009). All three are shares of the best. `short` is 1 for a document of
one passage, and falls with its length: a short page is on one subject and is taken whole, while in
a long one only the text near the question's words counts.

Sentences are then taken in order of value, and neighbours join into stretches.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Floats, Records, read_only
from graphrag.index.batches import SEGMENTS
from graphrag.index.corpus import Tables
from graphrag.index.postings import FULL_WEIGHT
from graphrag.jit import Array, helper, kernel, signed
from graphrag.model import PARTS
from graphrag.search import constants
from graphrag.search.buffers import ABOVE_TEXT, FIRST_SENTENCE, Rankings, record
from graphrag.search.questions import Questions
from graphrag.search.top_k import entry, item_of, push_top_k, sort_top_k
from graphrag.text.passages import PASSAGE_CHARACTERS

STRETCH = record(
    question="i4",
    hit="i4",  # its document's position in `Rankings.hits`, flattened
    first="i4",  # the passages that it starts and ends in
    last="i4",
    start="i4",  # in its document's text, in characters
    end="i4",
    passage="i4",  # where its best sentence is
    sentence="i4",
    score="f4",
)
_CANDIDATE = record(
    passage="i8",
    hit="i8",  # its document's rank
    first="i8",  # its rows of `_SENTENCE`
    stop="i8",
    match="f8",  # its BM25 score as a share of the best, and its similarity
)
_SENTENCE = record(
    candidate="i4",
    start="i4",  # in its document's text
    end="i4",
    follows="?",  # whether it comes right after the row before, in one document
    is_taken="?",
    is_listed="?",
    decay="f8",  # of a term's weight between the row before and this one
    nearness="f8",  # to one term, from 0 to 1
    proximity="f8",
    value="f8",
)
_PATH = PARTS.index("path")
_CODE = ("text", "index", *(f"search/{n}.py" for n in ("budget", "buffers", "constants", "top_k")))


class _Text(NamedTuple):
    """The parts of `Tables` that the loops read."""

    starts: Array
    holders: Array
    weights: Array
    segments: Array
    passages: Array
    first_sentences: Array
    sentence_starts: Array


class _Scratch(NamedTuple):
    bm25: Array
    """By passage. Only those of the ranked documents are written and read."""
    best: Array
    candidates: Array
    sentences: Array
    order: Array


class SentenceSelector:
    """Chooses stretches of text from one index. Threads may share it."""

    def __init__(self, tables: Tables) -> None:
        postings = tables.postings
        arrays = (
            *(postings.starts, postings.passages, postings.weights, postings.segments),
            *(tables.passages, tables.first_sentences, tables.sentence_starts),
        )
        self._text = _Text(*map(read_only, arrays))

    def select(
        self, questions: Questions, similarities: Floats, ranked: Rankings, k: int, characters: int
    ) -> Records:
        """At most `k` `STRETCH`es for each question in turn, best first, from the first profile.

        Together they fit in `characters`, unless the best sentence does not: then it stands alone.
        """
        hits, passages = ranked.hits[0], len(self._text.passages)
        wanted = hits.shape[1] + constants.MORE_CANDIDATES + characters * 2 // PASSAGE_CHARACTERS
        count = min(wanted, passages)
        scratch = _Scratch(
            bm25=np.empty(passages, np.float32),
            best=np.empty(count, np.int64),
            candidates=np.empty(count, _CANDIDATE),
            sentences=np.empty(count * SEGMENTS, _SENTENCE),
            order=np.empty(count * SEGMENTS, np.int64),
        )
        k = min(k, count * SEGMENTS, characters)
        stretches = np.empty(len(hits) * k, STRETCH)
        asked = questions, similarities, hits, ranked.steps
        return stretches[: _select(self._text, scratch, *asked, k, characters, stretches)]


@partial(kernel, sources=_CODE)
def _select(
    text: _Text,
    scratch: _Scratch,
    questions: Questions,
    similarities: Array,
    hits: Array,
    steps: Array,
    k: int,
    characters: int,
    stretches: Array,
) -> int:
    listed = 0
    for number in range(len(hits)):
        terms = questions.terms[questions.term_starts[number] : questions.term_starts[number + 1]]
        found = 0
        while found < hits.shape[1] and hits[number, found].document >= 0:
            found += 1
        if not found:
            continue
        ranked, variants = hits[number][:found], questions.variants
        count = _find_candidates(text, scratch, terms, variants, similarities[number], ranked)
        candidates = scratch.candidates[:count]
        sentences = scratch.sentences[: _list_sentences(text, candidates, scratch.sentences)]
        for at in range(len(terms)):
            _add_proximity(text, candidates, sentences, terms[at], variants)
        best = _value_sentences(text, candidates, sentences, ranked)
        _raise_bridges(candidates, sentences, ranked, steps, best)
        order = scratch.order[: len(sentences)]
        _take_sentences(sentences, order, k, characters)
        first, listed = listed, _list_stretches(candidates, sentences, order, stretches, listed)
        for at in range(first, listed):
            stretch = stretches[at]
            stretch.question, stretch.hit = number, number * hits.shape[1] + stretch.hit
            stretch.score *= _scale(ranked) / best
    return listed


@helper
def _scale(ranked: Array) -> float:
    """The best document's score, of which the others' are taken as shares."""
    return max(abs(ranked[0].score), 1e-9)


@helper
def _document_share(ranked: Array, hit: int) -> float:
    return 1 + (ranked[hit].score - ranked[0].score) / _scale(ranked)


@helper
def _first_posting(text: _Text, term: int, passage: int) -> int:
    """The term's first row that is not before the passage, by bisection."""
    low, high = text.starts[term], text.starts[term + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if text.holders[middle] < passage else (low, middle)
    return low


@helper
def _find_candidates(
    text: _Text, scratch: _Scratch, terms: Array, variants: Array, similarity: Array, ranked: Array
) -> int:
    """Fill `scratch.candidates` with the ranked documents' likeliest passages, in their order."""
    bm25, highest = scratch.bm25, 1e-9
    for hit in range(len(ranked)):
        own = text.passages[ranked[hit].passage]
        for passage in range(own.first, own.stop):
            bm25[passage] = 0
        for at in range(len(terms)):
            for variant in range(terms[at].first, terms[at].stop):
                term, fit = variants[variant].term, variants[variant].weight
                row = _first_posting(text, term, signed(own.first))
                while row < text.starts[term + 1] and text.holders[row] < own.stop:
                    weight = terms[at].idf * fit * text.weights[row] / FULL_WEIGHT
                    bm25[text.holders[row]] += weight
                    highest, row = max(highest, 1.0 * bm25[text.holders[row]]), row + 1

    count, best = 0, scratch.best
    for hit in range(len(ranked)):
        own = text.passages[ranked[hit].passage]
        for passage in range(own.first, own.stop):
            words = bm25[passage] / highest
            meaning = constants.PASSAGE_MEANING * similarity[passage] if len(similarity) else 0.0
            bm25[passage] = words + meaning
            # The passage that earned a document its score may have done so by a link alone.
            match = (1.0 if passage == ranked[hit].passage else words) + meaning
            count = push_top_k(
                best, count, len(best), entry(match + _document_share(ranked, hit), passage)
            )
    chosen = 0
    for at in range(count):  # again, by position
        chosen = push_top_k(scratch.order, chosen, count, -item_of(best[at]))
    sort_top_k(scratch.order, count)
    for at in range(count):
        candidate = scratch.candidates[at]
        candidate.passage, candidate.hit = -scratch.order[at], 0
        candidate.match = bm25[candidate.passage]
        while ranked[candidate.hit].document != text.passages[candidate.passage].document:
            candidate.hit += 1
    return count


@helper
def _list_sentences(text: _Text, candidates: Array, sentences: Array) -> int:
    count, middle = 0, 0.0
    for at in range(len(candidates)):
        candidate = candidates[at]
        passage, candidate.first = text.passages[candidate.passage], count
        first = text.first_sentences[candidate.passage]
        size = max(text.first_sentences[candidate.passage + 1] - first, 1)
        goes_on = at > 0 and candidates[at - 1].passage + 1 == candidate.passage
        for number in range(size if passage.end > passage.start else 0):
            own, count = sentences[count], count + 1
            own.start = passage.start + (text.sentence_starts[first + number] if number else 0)
            own.end = passage.end
            if number + 1 < size:
                own.end = passage.start + text.sentence_starts[first + number + 1]
            own.follows = number > 0 or (goes_on and passage.start > 0)
            before, middle = middle, (own.start + own.end) / 2
            own.decay = (
                math.exp((before - middle) / constants.PROXIMITY_REACH) if own.follows else 0.0
            )
            own.candidate, own.proximity, own.is_taken, own.is_listed = at, 0.0, False, False
        candidate.stop = count
    return count


@helper
def _add_proximity(
    text: _Text, candidates: Array, sentences: Array, term: Array, variants: Array
) -> None:
    """Add one term's weight, decayed from its nearest occurrence on either side.

    A term that is near every candidate sentence tells none from another, and so counts for less.
    """
    for at in range(len(candidates)):
        candidate, segments, fit = candidates[at], 0, 0.0
        for variant in range(term.first, term.stop):
            number = variants[variant].term
            row = _first_posting(text, number, candidate.passage)
            if row < text.starts[number + 1] and text.holders[row] == candidate.passage:
                segments, fit = segments | text.segments[row], max(fit, variants[variant].weight)
        for row in range(candidate.first, candidate.stop):
            held = segments & (FIRST_SENTENCE << row - candidate.first | ABOVE_TEXT) != 0
            carried = sentences[row].decay * sentences[row - 1].nearness if row else 0.0
            sentences[row].nearness = max(fit * held, carried)
    carried = total = 0.0
    for row in range(len(sentences) - 1, -1, -1):
        own = sentences[row]
        own.nearness = max(own.nearness, carried)
        carried, total = own.nearness * own.decay, total + own.nearness
    weight = term.idf * (1 - total / (len(sentences) + 1))
    for row in range(len(sentences)):
        sentences[row].proximity += weight * sentences[row].nearness


@helper
def _value_sentences(text: _Text, candidates: Array, sentences: Array, ranked: Array) -> float:
    """The formula above. Returns the best value."""
    closest = best = 1e-9
    for row in range(len(sentences)):
        closest = max(closest, sentences[row].proximity)
    for at in range(len(candidates)):
        candidate = candidates[at]
        length = text.passages[text.passages[candidate.passage].stop - 1].end
        short = PASSAGE_CHARACTERS / max(length, PASSAGE_CHARACTERS)
        by_document = constants.DOCUMENT + constants.DOCUMENT_IF_SHORT * short
        shared = _document_share(ranked, candidate.hit) * by_document
        shared += constants.IF_SHORT * short + candidate.match
        by_proximity = constants.PROXIMITY + constants.PROXIMITY_IF_LONG * (1 - short)
        for row in range(candidate.first, candidate.stop):
            sentences[row].value = shared + by_proximity * sentences[row].proximity / closest
            best = max(best, sentences[row].value)
    return best


@helper
def _raise_bridges(
    candidates: Array, sentences: Array, ranked: Array, steps: Array, best: float
) -> None:
    """A document that links earned its rank has few of the question's words. So its best sentence,
    and those that make its path's links, trail the best only as far as its score does; and not at
    all if its path is the best document's, with which it makes one answer."""
    for hit in range(len(ranked)):
        if ranked[hit].parts[_PATH] <= constants.LINKED_PATH:
            continue
        by_document = constants.DOCUMENT + constants.DOCUMENT_IF_SHORT
        share = 1.0 if ranked[hit].path == ranked[0].path else _document_share(ranked, hit)
        value = best - by_document * (1 - share)
        _raise(candidates, sentences, ranked[hit].passage, ranked[hit].sentence, value)
        step = steps[ranked[hit].path]
        while step.parent >= 0:
            _raise(candidates, sentences, step.tie_passage, step.tie_sentence, value)
            step = steps[step.parent]


@helper
def _raise(candidates: Array, sentences: Array, passage: int, sentence: int, value: float) -> None:
    for at in range(len(candidates)):
        row = candidates[at].first + sentence
        if candidates[at].passage == passage and sentence >= 0 and row < candidates[at].stop:
            sentences[row].value = max(sentences[row].value, value)


@helper
def _take_sentences(sentences: Array, order: Array, k: int, characters: int) -> None:
    """Fill `order` with the rows by value, the earlier of equals first, and take those that fit.

    Once one does not fit, the others may only extend a stretch, so that no scrap fills the rest.
    """
    for row in range(len(order)):
        push_top_k(order, row, len(order), entry(sentences[row].value, len(order) - row))
    sort_top_k(order, len(order))
    stretches, is_full = 0, False
    for at in range(len(order)):
        row = order[at] = len(order) - item_of(order[at])
        own = sentences[row]
        joins = signed(_joins(sentences, row, row - 1)) + _joins(sentences, row + 1, row + 1)
        fits = own.end - own.start <= characters or at == 0
        is_full |= not fits
        if fits and (joins or (stretches < k and not is_full)):
            own.is_taken, stretches = True, stretches + 1 - joins
            characters -= own.end - own.start


@helper
def _joins(sentences: Array, later: int, neighbour: int) -> bool:
    """Whether the neighbour is taken, and the later of the two follows the earlier."""
    return later < len(sentences) and sentences[later].follows and sentences[neighbour].is_taken


@helper
def _list_stretches(
    candidates: Array, sentences: Array, order: Array, stretches: Array, listed: int
) -> int:
    """Each run of taken sentences, in the order of their best."""
    for at in range(len(order)):
        first = last = best = order[at]
        if not sentences[best].is_taken or sentences[best].is_listed:
            continue
        while _joins(sentences, first, first - 1):
            first -= 1
        while _joins(sentences, last + 1, last + 1):
            last += 1
        for row in range(first, last + 1):
            sentences[row].is_listed = True
        stretch, listed = stretches[listed], listed + 1
        own = candidates[sentences[best].candidate]
        stretch.hit, stretch.passage, stretch.sentence = own.hit, own.passage, best - own.first
        stretch.first = candidates[sentences[first].candidate].passage
        stretch.last = candidates[sentences[last].candidate].passage
        stretch.start, stretch.end = sentences[first].start, sentences[last].end
        stretch.score = sentences[best].value
    return listed
