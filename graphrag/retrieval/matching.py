"""The first half of a search: which passages hold a question's terms and names.

Each passage gets two linked lists of matches, so that the walk can read all that a passage has in
common with the question without another look at the index.
"""

import math

import numpy as np

from graphrag.retrieval.kernels import helper, offer
from graphrag.retrieval.layout import Array, Lookup, Work

MOST_HOLDERS = 200, 0.01
"""A name in more than this number plus this share of the passages matches only its own."""

_NAMED_BOOST, _MEANING_BOOST = 0.6, 1.0


@helper
def distinctness(entity: Array) -> float:
    """1 for all but the commonest names, and 0 for one that is everywhere."""
    return 1.0 if entity.rarity > 0.25 else 4.0 * entity.rarity


@helper
def naming(mention: Array, entity: Array, certainty: float) -> float:
    """How surely a name in the question means the passage of this mention."""
    fame = (0.5 + 0.5 * entity.rarity) * distinctness(entity)
    return mention.subject * certainty * entity.clarity * fame


@helper
def in_phrase(match: Array, before: Array, follows: int) -> bool:
    """Whether two matches seem to stand side by side, as their terms do in the question."""
    return (
        (before.slot == match.slot - 1)
        & (before.detail & follows != 0)
        & (before.segments & match.segments != 0)
    )


@helper
def match_terms(index: Lookup, work: Work, terms: Array) -> None:
    passages, matches = work.passages, work.matches
    touched, last, most_words = 0, 0, np.float32(1e-9)
    for slot in range(len(terms)):
        term, phrases = terms[slot], 0
        for row in range(term.start, term.stop):
            posting = index.postings[row]
            passage = passages[posting.passage]
            work.touched[touched] = posting.passage
            touched += passage.term == 0
            last += 1
            match = matches[last]
            match.next, match.slot, match.weight = passage.term, slot, posting.weight * term.unit
            match.detail, match.segments = posting.followers, posting.segments
            phrases += in_phrase(match, matches[passage.term], term.follows)
            passage.term = last
            passage.words += match.weight
            most_words = passage.words if passage.words > most_words else most_words
        work.slots[slot].share, work.slots[slot].follows = term.share, term.follows
        work.slots[slot].phrase = term.per_idf * math.log(1 + len(passages) / (phrases + 0.5))
    question = work.question[0]
    question.terms, question.touched, question.matches = len(terms), touched, last
    question.per_word = 1 / most_words


@helper
def match_names(index: Lookup, work: Work, names: Array) -> None:
    question = work.question[0]
    question.slots = question.terms + len(names)
    most_named, most_holders = 0.0, MOST_HOLDERS[0] + MOST_HOLDERS[1] * len(work.passages)
    for at in range(len(names)):
        name = names[at]
        entity = index.entities[name.entity]
        work.asked[name.entity] = name.certainty
        for row in range(entity.start, entity.stop):
            mention = index.mentions[row]
            if mention.subject == 0 and entity.stop - entity.start > most_holders:
                break
            passage = work.passages[mention.passage]
            work.touched[question.touched] = mention.passage
            question.touched += passage.term | passage.name == 0
            question.matches += 1
            match = work.matches[question.matches]
            match.next, match.slot, match.detail = passage.name, question.terms + at, row
            match.weight = mention.strength * name.certainty**2 * entity.rarity
            passage.name = question.matches
            passage.named = max(passage.named * 1.0, naming(mention, entity, name.certainty))
            most_named = max(most_named, passage.named * 1.0)
    question.unnamed = min(max((0.7 - most_named) / 0.4, 0.08), 1.0)
    question.anchored = min(max(2 * most_named - 0.6, 0.4), 1.0)


@helper
def choose_starts(index: Lookup, work: Work) -> None:
    """Fill `work.starts` with the likeliest passages, one for a document."""
    question, owners, starts = work.question[0], index.owners, work.starts
    count, floor, everywhere = 0, -math.inf, len(work.meaning)
    for at in range(everywhere or question.touched):
        number = at if everywhere else work.touched[at]
        promise = _promise(number, work.passages, work.meaning, question.per_word)
        leads = promise >= floor
        other = number - 1
        while leads and other >= 0 and owners[other] == owners[number]:
            leads = promise > _promise(other, work.passages, work.meaning, question.per_word)
            other -= 1
        other = number + 1
        while leads and other < len(owners) and owners[other] == owners[number]:
            leads = promise >= _promise(other, work.passages, work.meaning, question.per_word)
            other += 1
        if leads:
            count = offer(starts, count, len(starts), promise, number)
            floor = starts[count - 1].value if count == len(starts) else floor
    question.starts = count


@helper
def _promise(number: int, passages: Array, meaning: Array, per_word: float) -> float:
    similarity = _MEANING_BOOST * meaning[number] if len(meaning) else 0.0
    return passages[number].words * per_word + _NAMED_BOOST * passages[number].named + similarity


@helper
def forget(work: Work, names: Array) -> None:
    """Leave the scratch space as the next question needs it."""
    for at in range(len(names)):
        work.asked[names[at].entity] = 0
    for at in range(work.question[0].touched):
        passage = work.passages[work.touched[at]]
        passage.term = passage.name = 0
        passage.words = passage.named = 0.0
