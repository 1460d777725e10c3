"""The signals that a passage has by itself, which are the same on every path."""

import math

from graphrag.index.latent_topics import DIMENSIONS, UNIT
from graphrag.search import constants
from graphrag.search.compiled.bm25 import is_phrase, share_in
from graphrag.search.compiled.record_types import ABOVE_TEXT, CONTEXT, OTHER_NAMES, TITLE
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.search.compiled.starts import is_copy
from graphrag.text.compiled.jit import Array, helper

_WINDOW = (1 << constants.WINDOW_SENTENCES) - 1  # times a segment: it and those that follow
_TOPIC_UNIT = 2**15 - 1  # the length of the question's vector, whose parts are whole numbers


@helper
def describe(index: Lookup, work: Work, step: Array, signals: Array) -> None:
    question, matches = work.question[0], work.matches[step.matches]
    passage = index.passages[step.passage]
    held, in_title, phrases, document = 0, 0.0, 0.0, 0.0
    for at in range(question.terms):
        slot, match = work.slots[at], matches[at]
        held |= match.segments
        in_title += match.fit * (match.segments & TITLE != 0)
        document += slot.idf * match.frequency / (match.frequency + passage.document_norm)
        if slot.reach:
            pair = work.slots[at - 1].share + slot.share
            phrases += pair * is_phrase(index, matches[at - 1], match, slot.reach)

    names = index.passage_starts[step.passage + 1] - index.passage_starts[step.passage]
    signals.meaning = work.meaning[step.passage] if len(work.meaning) else 0.0
    signals.own_named, signals.phrases = work.named[step.passage], phrases
    signals.title = share_in(work, matches, TITLE | OTHER_NAMES)
    signals.heading = share_in(work, matches, CONTEXT)
    signals.whole_title = min(in_title / max(passage.title_length, 1), 1.0) ** 2
    signals.own_words = question.unnamed * work.bm25[step.passage] * question.per_bm25
    signals.own_window = question.unnamed * _best_sentences(work, step, held & ~ABOVE_TEXT)
    signals.own_meaning = question.unnamed * signals.meaning
    signals.document = question.unnamed * document * question.per_bm25
    signals.breadth = -math.log(1.0 + names) / constants.BREADTH_SCALE
    signals.topic = _topic_cosine(index.document_topics, work.topic, step.document)
    signals.copy = -1.0 * is_copy(passage, work)
    signals.no_text = -1.0 * passage.is_empty


@helper
def _best_sentences(work: Work, step: Array, held: int) -> float:
    """Note the passage's best sentence, and return the share of the terms in its best window."""
    matches, best_sentence, best_window = work.matches[step.matches], -1.0, -1.0
    while held or best_window < 0:
        segment = held & -held  # the lowest
        held ^= segment
        in_sentence = share_in(work, matches, segment | ABOVE_TEXT)
        if in_sentence > best_sentence:
            best_sentence, step.sentence = in_sentence, segment | ABOVE_TEXT
        best_window = max(best_window, share_in(work, matches, segment * _WINDOW | ABOVE_TEXT))
    return best_window


@helper
def find_topic(index: Lookup, work: Work, terms: Array, variants: Array) -> None:
    """The sum of the terms' vectors, each by its idf, at a fixed length."""
    total, squares = work.topic_sum, 1e-30
    for dimension in range(DIMENSIONS):
        total[dimension] = 0.0
    for slot in range(len(terms)):
        row = index.topic_rows[variants[terms[slot].first].term]
        for dimension in range(DIMENSIONS if row >= 0 else 0):
            total[dimension] += terms[slot].idf * index.term_topics[row * DIMENSIONS + dimension]
    for dimension in range(DIMENSIONS):
        squares += total[dimension] * total[dimension]
    for dimension in range(DIMENSIONS):
        work.topic[dimension] = round(total[dimension] * _TOPIC_UNIT / math.sqrt(squares))


@helper
def _topic_cosine(vectors: Array, topic: Array, document: int) -> float:
    """In whole numbers, so that every processor gives the same sum in any order."""
    vector, product = vectors[document * DIMENSIONS : (document + 1) * DIMENSIONS], 0
    for dimension in range(len(vector)):
        product += topic[dimension] * vector[dimension]
    return product / (UNIT * _TOPIC_UNIT)
