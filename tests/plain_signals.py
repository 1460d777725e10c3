"""For the plain search: a function for each signal, named as profiles name it."""

import math
from collections import Counter

import numpy as np
from plain_matching import ABOVE_TEXT, SHARES, meaning, words

from graphrag.index.topics import DIMENSIONS, UNIT
from graphrag.search import constants as c
from graphrag.text.passages import CONTEXT, OTHER_NAMES, TEXT, TITLE


def named(step):
    return step.newly_named**2


def names(step):
    return sum({mention.name: gain for mention, gain in step.name_gains}.values())


def both_named(step):
    earlier = max((step.question.named(s.passage) for s in step.before), default=0)
    return 0 if step.link else step.newly_named * earlier


def forward(step):
    return step.onward * step.question.named(step.parent.passage)


def lead(step):
    return step.strength * (step.link.relation > SHARES or TEXT in step.link.out.segments)


def arrival(step):
    return step.strength * bool(step.link.into.segments & {TITLE, TEXT})


def back(step):
    return step.sure * step.link.out.subject


def rare(step):
    return step.sure * step.link.out.entity.idf**2


def context(step):
    ends = [step.link.out, step.link.into]
    here, there = (step.question.terms_in(e.passage, e.segments | ABOVE_TEXT) for e in ends)
    return (Counter(here) | Counter(there)).total() * min(step.trust, step.firmness)


def mutual(step):
    links = step.link.parallel
    names_it = max(k.confidence * k.into.subject * (1 - k.out.subject) for k in links)
    named_by_it = max(k.confidence * k.out.subject * (1 - k.into.subject) for k in links)
    return step.trust * min(names_it, named_by_it)


def bridge(step):
    return step.firmness * step.new_in_sentence


def fresh(step):
    matching = min(step.question.bm25(step.passage) / c.FULL_MATCH, 1)
    return step.strength * (1 - step.repeated) * matching


def sentence(step):
    floor = c.UNANCHORED_SENTENCE
    return step.new_in_sentence * (floor + (1 - floor) * step.question.anchored)


def second(step):
    return -(len(step.before) == 1)


def third(step):
    return -(len(step.before) == 2)


def fourth(step):
    return -(len(step.before) == 3)


def unlinked(step):
    return min(c.COMPARISON * both_named(step), 1) - 1 if step.parent and not step.link else 0


def own_named(step):
    return step.question.named(step.passage)


def own_words(step):
    return step.question.unnamed * step.question.bm25(step.passage)


def own_window(step):
    q = step.question
    windows = [set(range(s, s + c.WINDOW_SENTENCES)) for s in q.sentences(step.passage)]
    return q.unnamed * max(q.share_in(step.passage, w | ABOVE_TEXT) for w in windows or [set()])


def own_meaning(step):
    return step.question.unnamed * meaning(step)


def document(step):
    q, own = step.question, step.question.corpus.passages[step.passage]
    counts = [(term.idf, term.counts[own.document]) for term in q.terms]
    bm25 = sum(idf * count / (count + own.document_norm) for idf, count in counts)
    return q.unnamed * bm25 / q.best_bm25


def topic(step):
    q, topics = step.question, step.question.corpus.tables.topics
    terms, documents = (v.reshape(-1, DIMENSIONS) for v in (topics.terms, topics.documents))
    rows = [(topics.rows[term.variants[0].term], term.idf) for term in q.terms]
    vector = sum(idf * terms[row] for row, idf in rows if row >= 0)
    if not np.any(vector):
        return 0
    return vector @ documents[q.document(step.passage)] / np.linalg.norm(vector) / UNIT


def title(step):
    return step.question.share_in(step.passage, {TITLE, OTHER_NAMES})


def whole_title(step):
    q = step.question
    held = sum(match.fit for match in q.matches[step.passage].values() if TITLE in match.segments)
    return min(held / max(q.corpus.passages[step.passage].title_length, 1), 1) ** 2


def heading(step):
    return step.question.share_in(step.passage, {CONTEXT})


def phrases(step):
    q = step.question
    held = [at for at in range(len(q.terms)) if q.has_phrase(step.passage, at)]
    return sum(q.terms[at - 1].idf + q.terms[at].idf for at in held) / q.total_idf if held else 0


def breadth(step):
    return -math.log(1 + len(step.question.corpus.mentions_in[step.passage])) / c.BREADTH_SCALE


def copy(step):
    return -step.question.is_copy(step.passage)


def no_text(step):
    return -step.question.corpus.passages[step.passage].is_empty


STEP = {
    "edge": [named, names, both_named],
    "path": [forward, lead, arrival, back, rare, context, mutual, bridge, fresh],
    "coverage": [words, sentence, meaning, second, third, fourth, unlinked],
}
OWN = {
    "edge": [own_named],
    "coverage": [
        *(own_words, own_window, own_meaning, document, topic),
        *(title, whole_title, heading, phrases, breadth, copy, no_text),
    ],
}
