"""The first part of a search: which passages hold a question's terms and names.

Each passage gets two linked lists of matches, so that the walk can read all that a passage has in
common with the question without another look at the index.
"""

import math

import numpy as np

from graphrag.index.latent_topics import DIMENSIONS
from graphrag.index.loops.jit import Array, helper
from graphrag.index.postings import FULL_WEIGHT
from graphrag.retrieval import constants
from graphrag.retrieval.compiled.scratch import Lookup, Work


@helper
def is_allowed(allowed: Array, passage: int) -> bool:
    return len(allowed) == 0 or allowed[passage]


@helper
def is_visible(allowed: Array, mention: Array) -> bool:
    """Whether the filter lets through both its passage and the one that states its relation."""
    if len(allowed) == 0:
        return True
    return allowed[mention.passage] and (mention.stated_in < 0 or allowed[mention.stated_in])


@helper
def specificity(entity: Array) -> float:
    """1 for all but the commonest names, and 0 for one that is everywhere."""
    return min(entity.idf / constants.COMMON_ENTITY_IDF, 1.0)


@helper
def naming(mention: Array, entity: Array, certainty: float) -> float:
    """How surely a name in the question means the passage of this mention."""
    by_idf = constants.NAMING_FLOOR + (1 - constants.NAMING_FLOOR) * entity.idf
    return by_idf * specificity(entity) * mention.subject * certainty * entity.clarity


@helper
def is_phrase(positions: Array, before: Array, match: Array, reach: int) -> bool:
    """Whether a term stands at most `reach` positions after the question's term before."""
    if before.slot != match.slot - 1 or before.segments & match.segments == 0:
        return False
    left, right = np.int64(before.row), np.int64(match.row)
    while left < before.row + before.count and right < match.row + match.count:
        distance = float(positions[right]) - float(positions[left])
        if distance < 1:
            right += 1
        elif distance > reach:
            left += 1
        else:
            return True
    return False


@helper
def match_terms(index: Lookup, work: Work, terms: Array, variants: Array) -> None:
    """BM25, a term at a time. Of a term's variants, a passage takes the one that weighs most."""
    passages, matches, question = work.passages, work.matches, work.question[0]
    touched, last, best_bm25, total_idf = 0, 0, 1e-9, 0.0
    for slot in range(len(terms)):
        total_idf += terms[slot].idf
    for slot in range(len(terms)):
        term, phrases = terms[slot], 0
        for at in range(term.first, term.stop):
            number, fit = variants[at].term, variants[at].weight
            unit, position = term.idf * fit / FULL_WEIGHT, index.position_starts[number]
            for row in range(index.term_starts[number], index.term_starts[number + 1]):
                posting = index.postings[row]
                position += posting.count
                if not is_allowed(index.allowed, posting.passage):
                    continue
                passage, weight = passages[posting.passage], posting.weight * unit
                match = matches[passage.term]
                if at == term.first or passage.term == 0 or match.slot != slot:
                    work.touched[touched] = posting.passage
                    touched += passage.term == 0
                    last += 1
                    match = matches[last]
                    match.next, match.slot, passage.term = passage.term, slot, last
                elif weight > match.weight:
                    passage.bm25 -= match.weight
                    phrases -= is_phrase(index.positions, matches[match.next], match, term.reach)
                else:
                    continue
                match.weight, match.fit, match.segments = weight, fit, posting.segments
                match.row, match.count = position - posting.count, posting.count
                phrases += is_phrase(index.positions, matches[match.next], match, term.reach)
                passage.bm25 += weight
                best_bm25 = max(best_bm25, 1.0 * passage.bm25)
        phrase_idf = math.log(1 + len(passages) / (phrases + constants.PHRASE_SMOOTHING))
        own = work.slots[slot]
        own.idf, own.share, own.phrase = term.idf, term.idf / total_idf, phrase_idf / total_idf
        own.reach = term.reach
    question.terms, question.touched, question.matches = len(terms), touched, last
    question.per_bm25 = 1 / best_bm25


@helper
def find_topic(index: Lookup, topic: Array, terms: Array, variants: Array) -> None:
    """The sum of the terms' vectors, each by its idf, at unit length."""
    for dimension in range(DIMENSIONS):
        topic[dimension] = 0.0
    for slot in range(len(terms)):
        row = index.topic_rows[variants[terms[slot].first].term]
        for dimension in range(DIMENSIONS if row >= 0 else 0):
            topic[dimension] += terms[slot].idf * index.term_topics[row * DIMENSIONS + dimension]
    squares = 0.0
    for dimension in range(DIMENSIONS):
        squares += topic[dimension] ** 2
    for dimension in range(DIMENSIONS if squares else 0):
        topic[dimension] /= math.sqrt(squares)


@helper
def match_names(index: Lookup, work: Work, names: Array) -> None:
    question = work.question[0]
    question.slots = question.terms + len(names)
    most_named, hub = 0.0, constants.HUB_PASSAGES + constants.HUB_SHARE * len(work.passages)
    for at in range(len(names)):
        name = names[at]
        entity = index.entities[name.entity]
        work.asked[name.entity] = name.certainty
        for row in range(entity.start, entity.stop):
            mention = index.mentions[row]
            if mention.subject == 0 and entity.stop - entity.start > hub:
                break
            if not is_visible(index.allowed, mention):
                continue
            passage = work.passages[mention.passage]
            work.touched[question.touched] = mention.passage
            question.touched += passage.term == 0 and passage.name == 0
            question.matches += 1
            match = work.matches[question.matches]
            match.next, match.slot, match.row = passage.name, question.terms + at, row
            match.weight = mention.strength * name.certainty**2 * entity.idf
            match.segments = 0
            passage.name = question.matches
            passage.named = max(1.0 * passage.named, naming(mention, entity, name.certainty))
            most_named = max(most_named, 1.0 * passage.named)
    unnamed = 1 - _ramp(most_named, constants.SINGLE_HOP_NAMING)
    question.unnamed = max(unnamed, constants.LEAST_UNNAMED)
    question.anchored = max(_ramp(most_named, constants.ANCHORED_NAMING), constants.LEAST_ANCHORED)


@helper
def _ramp(value: float, bounds: tuple[float, float]) -> float:
    """0 up to the first bound, rising evenly to 1 at the second."""
    return min(max((value - bounds[0]) / (bounds[1] - bounds[0]), 0.0), 1.0)


@helper
def clear(work: Work, names: Array) -> None:
    """Leave the scratch space as the next question needs it."""
    for at in range(len(names)):
        work.asked[names[at].entity] = 0
    for at in range(work.question[0].touched):
        passage = work.passages[work.touched[at]]
        passage.term = passage.name = 0
        passage.bm25 = passage.named = 0.0
