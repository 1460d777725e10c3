"""Where paths start: the likeliest documents, each by its best passage, and copies last."""

import math

from graphrag.index.loops.jit import Array, helper
from graphrag.retrieval import constants
from graphrag.retrieval.compiled.matching import is_allowed
from graphrag.retrieval.compiled.scratch import Lookup, Work
from graphrag.retrieval.compiled.top_k import push_top_k, sort_top_k


@helper
def choose_starts(index: Lookup, work: Work) -> None:
    """Fill `work.starts`. With an encoder every passage is a candidate, else those that match."""
    question, starts, everywhere = work.question[0], work.starts, len(work.meaning)
    question.serial += 1
    candidates = everywhere or question.touched
    for at in range(candidates if len(work.leaders) else 0):
        number = at if everywhere else work.touched[at]
        passage = index.passages[number]
        if passage.copies >= 0 and is_allowed(index.allowed, number):
            priority = _priority(number, work.passages, work.meaning, question.per_bm25)
            _nominate(work.leaders[passage.copies], question.serial, priority, passage.document)

    count, floor = 0, -math.inf
    for at in range(candidates):
        number = at if everywhere else work.touched[at]
        priority = _priority(number, work.passages, work.meaning, question.per_bm25)
        if priority < floor or not is_allowed(index.allowed, number):
            continue
        if _is_best_of_document(index.passages, work, number, priority):
            priority -= constants.COPY_PENALTY * is_copy(index.passages[number], work)
            count = push_top_k(starts, count, len(starts), priority, number)
            floor = starts[0].value if count == len(starts) else floor
    sort_top_k(starts, count)
    question.starts = count


@helper
def is_copy(passage: Array, work: Work) -> bool:
    """Whether another copy of its document leads. If none matched, the first one met does."""
    if passage.copies < 0:
        return False
    leader, serial = work.leaders[passage.copies], work.question[0].serial
    if leader.serial != serial:
        leader.serial, leader.document = serial, passage.document
    return leader.document != passage.document


@helper
def _nominate(leader: Array, serial: int, priority: float, document: int) -> None:
    is_tie = priority == leader.priority
    if (
        leader.serial != serial
        or priority > leader.priority
        or (is_tie and document > leader.document)
    ):
        leader.serial, leader.priority, leader.document = serial, priority, document


@helper
def _is_best_of_document(passages: Array, work: Work, number: int, priority: float) -> bool:
    """The first of equals is best."""
    document, per_bm25 = passages[number].document, work.question[0].per_bm25
    other = number - 1
    while other >= 0 and passages[other].document == document:
        if _priority(other, work.passages, work.meaning, per_bm25) >= priority:
            return False
        other -= 1
    other = number + 1
    while other < len(passages) and passages[other].document == document:
        if _priority(other, work.passages, work.meaning, per_bm25) > priority:
            return False
        other += 1
    return True


@helper
def _priority(number: int, passages: Array, meaning: Array, per_bm25: float) -> float:
    similarity = constants.START_MEANING * meaning[number] if len(meaning) else 0.0
    passage = passages[number]
    return passage.bm25 * per_bm25 + constants.START_NAMED * passage.named + similarity
