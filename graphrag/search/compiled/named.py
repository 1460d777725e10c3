"""Which passages hold the question's entities, and which of them it names outright."""

import math

from graphrag.search import constants
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.text.compiled.jit import Array, helper

_A_TRACE = 1e-12  # enough to be a candidate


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
def match_names(index: Lookup, work: Work, names: Array) -> None:
    """Give each passage a linked list of its mentions of the question's entities."""
    question, count = work.question[0], 0
    question.slots = question.terms + len(names)
    most_named, hub = 0.0, constants.HUB_PASSAGES + math.sqrt(len(work.passages))
    for at in range(len(names)):
        name = names[at]
        entity = index.entities[name.entity]
        work.asked[name.entity] = name.certainty
        for row in range(entity.start, entity.stop):
            mention = index.mentions[row]
            if mention.subject == 0 and entity.stop - entity.start > hub:
                break
            if not is_visible(work.allowed, mention):
                continue
            count += 1
            passage, match = work.passages[mention.passage], work.names[count]
            match.next, match.slot, passage.name = passage.name, question.terms + at, count
            match.row, match.passage = row, mention.passage
            match.weight = mention.strength * name.certainty * name.certainty * entity.idf
            sure = max(naming(mention, entity, name.certainty), _A_TRACE)
            work.named[mention.passage] = max(work.named[mention.passage], sure)
            most_named = max(most_named, sure)
    unnamed = 1 - _ramp(most_named, constants.SINGLE_HOP_NAMING)
    question.names, question.unnamed = count, max(unnamed, constants.LEAST_UNNAMED)
    question.anchored = max(_ramp(most_named, constants.ANCHORED_NAMING), constants.LEAST_ANCHORED)


@helper
def _ramp(value: float, bounds: tuple[float, float]) -> float:
    """0 up to the first bound, rising evenly to 1 at the second."""
    return min(max((value - bounds[0]) / (bounds[1] - bounds[0]), 0.0), 1.0)


@helper
def clear_names(work: Work, names: Array) -> None:
    """Leave the scratch space as the next question needs it."""
    for at in range(len(names)):
        work.asked[names[at].entity] = 0
    for at in range(1, work.question[0].names + 1):
        passage = work.names[at].passage
        work.passages[passage].name, work.named[passage] = 0, 0.0
