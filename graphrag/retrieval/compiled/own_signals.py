"""The signals that a passage has by itself, which are the same on every path."""

import math

from graphrag.index.latent_topics import DIMENSIONS, UNIT
from graphrag.index.loops.jit import Array, helper
from graphrag.retrieval import constants
from graphrag.retrieval.compiled.matching import is_phrase
from graphrag.retrieval.compiled.scratch import (
    ABOVE_TEXT,
    CONTEXT,
    OTHER_NAMES,
    TITLE,
    Lookup,
    Work,
)
from graphrag.retrieval.compiled.starts import is_copy

_WINDOW = (1 << constants.WINDOW_SENTENCES) - 1  # times a segment: it and those that follow


@helper
def describe(index: Lookup, work: Work, step: Array, signals: Array) -> None:
    question, passage, matches = work.question[0], work.passages[step.passage], work.matches
    row = index.passages[step.passage]
    held, title, in_title, heading, phrases = 0, 0.0, 0.0, 0.0, 0.0
    at = passage.term
    while at:
        match = matches[at]
        slot, before = work.slots[match.slot], matches[match.next]
        held |= match.segments
        title += slot.share * match.fit * (match.segments & (TITLE | OTHER_NAMES) != 0)
        in_title += match.fit * (match.segments & TITLE != 0)
        heading += slot.share * match.fit * (match.segments & CONTEXT != 0)
        phrases += slot.phrase * is_phrase(index.positions, before, match, slot.reach)
        at = match.next

    names = index.passage_starts[step.passage + 1] - index.passage_starts[step.passage]
    signals.meaning = work.meaning[step.passage] if len(work.meaning) else 0.0
    signals.own_named, signals.title, signals.heading = passage.named, title, heading
    signals.phrases = phrases
    signals.whole_title = min(in_title / max(row.title_length, 1), 1.0) ** 2
    signals.own_words = question.unnamed * passage.bm25 * question.per_bm25
    signals.own_window = question.unnamed * _best_sentences(work, step, held & ~ABOVE_TEXT)
    signals.own_meaning = question.unnamed * signals.meaning
    document = _document_bm25(index.passages, work, step.passage)
    signals.document = question.unnamed * document * question.per_bm25
    signals.breadth = -math.log(1.0 + names) / constants.BREADTH_SCALE
    signals.topic = _topic_cosine(index.document_topics, work.topic, step.document)
    signals.copy = -1.0 * is_copy(row, work)
    signals.no_text = -1.0 * row.is_empty


@helper
def _best_sentences(work: Work, step: Array, held: int) -> float:
    """Note the passage's best sentence, and return the share of the terms in its best window."""
    best_sentence = best_window = -1.0
    while held or best_window < 0:
        segment = held & -held  # the lowest
        held ^= segment
        sentence, window = segment | ABOVE_TEXT, segment * _WINDOW | ABOVE_TEXT
        in_sentence = in_window = 0.0
        at = work.passages[step.passage].term
        while at:
            match = work.matches[at]
            share = work.slots[match.slot].share * match.fit
            in_sentence += share * (match.segments & sentence != 0)
            in_window += share * (match.segments & window != 0)
            at = match.next
        if in_sentence > best_sentence:
            best_sentence, step.sentence = in_sentence, sentence
        best_window = max(best_window, in_window)
    return best_window


@helper
def _document_bm25(passages: Array, work: Work, number: int) -> float:
    """BM25 of the passage's whole document."""
    document, norm = passages[number].document, passages[number].document_norm
    first, terms = number + 0, work.question[0].terms
    while first > 0 and passages[first - 1].document == document:
        first -= 1
    for at in range(terms):
        work.slots[at].frequency = 0.0
    for other in range(first, len(passages)):
        if passages[other].document != document:
            break
        at = work.passages[other].term
        while at:
            match = work.matches[at]
            work.slots[match.slot].frequency += match.count * match.fit
            at = match.next
    score = 0.0
    for at in range(terms):
        slot = work.slots[at]
        score += slot.idf * slot.frequency / (slot.frequency + norm)
    return score


@helper
def _topic_cosine(vectors: Array, topic: Array, document: int) -> float:
    cosine = 0.0
    for dimension in range(DIMENSIONS if len(vectors) else 0):
        cosine += topic[dimension] * vectors[document * DIMENSIONS + dimension]
    return cosine / UNIT
