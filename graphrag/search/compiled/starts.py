"""Where paths start: the likeliest documents, each by its best passage, and copies last.

Most passages are far from the best. So each block of passages has its peak priority noted, and
bands of priority are read from the top, each only in the blocks that reach it.
"""

import math

import numpy as np

from graphrag.search import constants
from graphrag.search.compiled.scratch import BLOCK, LEVELS_PER_UNIT, Lookup, Work
from graphrag.search.compiled.top_k import entry, item_of, push_top_k, sort_top_k
from graphrag.text.compiled.jit import Array, helper, signed

_BAND_GROWTH = 3  # each band reaches this many times the blocks of those before


@helper
def choose_starts(index: Lookup, work: Work) -> None:
    """Fill `work.starts`. With an encoder every passage is a candidate, else those that match."""
    question, starts = work.question[0], work.starts
    _find_peaks(work)
    question.serial += 1
    count = blocks = 0
    level, wanted, floor = len(work.levels), len(starts), math.inf
    lowest = -math.inf if len(work.meaning) else 0.0
    while level and (count < len(starts) or starts[0] <= entry(floor, len(work.bm25))):
        while level and blocks <= wanted:
            level -= 1
            blocks += work.levels[level]
        ceiling, floor = floor, level / LEVELS_PER_UNIT if level else lowest
        for at in range(_read_band(index, work, floor, ceiling)):
            number = work.band[at]
            passage = index.passages[number]
            penalty = constants.COPY_PENALTY * is_copy(passage, work)
            start = entry(_priority(work, number) - penalty, number)
            is_good = count < len(starts) or start > starts[0]
            if is_good and _is_best_of_document(passage, work, number):
                count = push_top_k(starts, count, len(starts), start)
        wanted = _BAND_GROWTH * blocks
    sort_top_k(starts, count)
    question.starts = count
    question.serial += 1  # from here on, only a start leads its copies by merit
    for at in range(count):
        starts[at] = item_of(starts[at])
        is_copy(index.passages[starts[at]], work)


@helper
def _priority(work: Work, number: int) -> float:
    priority = work.bm25[number] * np.float32(work.question[0].per_bm25)
    priority += np.float32(constants.START_NAMED) * work.named[number]
    if len(work.meaning):
        if len(work.allowed) and not work.allowed[number]:
            return np.float32(-math.inf)  # type: ignore[return-value]
        priority += np.float32(constants.START_MEANING) * work.meaning[number]
    return priority


@helper
def _largest(values: Array) -> float:
    """Or 0. Positive floats order as their bits do, which a processor compares many at a time."""
    bits = np.int32(0)
    for at in range(len(values)):
        bits = max(bits, np.float32(values[at]).view(np.int32))
    return np.int32(bits).view(np.float32)  # type: ignore[return-value]


@helper
def _find_peaks(work: Work) -> None:
    """Also note the best BM25 score, and count the peaks at each level of priority."""
    question, peaks, levels = work.question[0], work.peaks, work.levels
    for block in range(len(peaks)):
        peaks[block] = _largest(work.blocks[block])
    question.per_bm25 = 1 / max(_largest(peaks), 1e-9)
    for block in range(len(peaks)):
        peaks[block] *= np.float32(question.per_bm25)
    for at in range(len(work.meaning) or question.names):  # the passages that have more than words
        number = at if len(work.meaning) else signed(work.names[at + 1].passage)
        peaks[number // BLOCK] = max(peaks[number // BLOCK], _priority(work, number))
    for level in range(len(levels)):
        levels[level] = 0
    for block in range(len(peaks)):
        levels[min(int(peaks[block] * LEVELS_PER_UNIT), len(levels) - 1)] += 1


@helper
def _read_band(index: Lookup, work: Work, floor: float, ceiling: float) -> int:
    """List the passages above `floor` and up to `ceiling`, and let each vie to lead its copies."""
    count, serial = 0, work.question[0].serial
    for block in range(len(work.peaks)):
        if work.peaks[block] > floor:
            for number in range(block * BLOCK, min((block + 1) * BLOCK, len(work.named))):
                priority, work.band[count] = _priority(work, number), number
                count += (priority > floor) & (priority <= ceiling)
    for at in range(count if len(work.leaders) else 0):
        number = work.band[at]
        passage = index.passages[number]
        if passage.copies >= 0:
            leader, merit = work.leaders[passage.copies], entry(_priority(work, number), number)
            if leader.serial != serial or merit > leader.merit:
                leader.serial, leader.merit, leader.document = serial, merit, passage.document
    return count


@helper
def is_copy(passage: Array, work: Work) -> bool:
    """Whether another copy of its document leads. If none does yet, the first one met does."""
    if passage.copies < 0:
        return False
    leader, serial = work.leaders[passage.copies], work.question[0].serial
    if leader.serial != serial:
        leader.serial, leader.document = serial, passage.document
    return leader.document != passage.document


@helper
def _is_best_of_document(passage: Array, work: Work, number: int) -> bool:
    """The first of equals is best."""
    before, after, own = number - 1, number + 1, _priority(work, number)
    while before >= passage.first and _priority(work, before) < own:
        before -= 1
    if before >= passage.first:
        return False
    while after < passage.stop and _priority(work, after) <= own:
        after += 1
    return after == passage.stop
