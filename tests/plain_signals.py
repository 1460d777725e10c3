"""For the plain search: a function for each signal, named as profiles name it."""

import numpy as np
from plain_matching import meaning, words

from graphrag.index.topics import DIMENSIONS, UNIT
from graphrag.text.passages import OTHER_NAMES, TEXT, TITLE


def named(step):
    return step.newly_named**2


def names(step):
    return sum({mention.name: gain for mention, gain in step.name_gains}.values())


def both_named(step):
    earlier = max((step.question.named(s.passage) for s in step.before), default=0)
    return 0 if step.link else step.newly_named * earlier


def forward(step):
    return step.onward * step.question.named(step.parent.passage)


def arrival(step):
    return step.strength * bool(step.link.into.segments & {TITLE, TEXT})


def back(step):
    return step.sure * step.link.out.subject


def rare(step):
    return step.sure * step.link.out.entity.idf**2


def sentence(step):
    return step.new_in_sentence * step.question.anchored


def second(step):
    return -(len(step.before) == 1)


def third(step):
    return -(len(step.before) == 2)


def fourth(step):
    return -(len(step.before) == 3)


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


def phrases(step):
    q = step.question
    held = [at for at in range(len(q.terms)) if q.has_phrase(step.passage, at)]
    return sum(q.terms[at - 1].idf + q.terms[at].idf for at in held) / q.total_idf if held else 0


def copy(step):
    return -step.question.is_copy(step.passage)


def no_text(step):
    return -step.question.corpus.passages[step.passage].is_empty


STEP = {
    "edge": [named, names, both_named],
    "path": [forward, arrival, back, rare],
    "coverage": [words, sentence, meaning, second, third, fourth],
}
OWN = {"coverage": [own_meaning, document, topic, title, whole_title, phrases, copy, no_text]}
