"""BM25 for every passage at once, and then one passage's match of one term.

A question's postings are read once, into a score for each passage and a bitmap for each variant.
Only the few passages that a path visits need more, and a rank query on the bitmap (Jacobson, 1989)
finds their postings in constant time.
"""

import numpy as np

from graphrag.index.loops.jit import Array, count_ones, helper
from graphrag.index.postings import FULL_WEIGHT
from graphrag.retrieval.compiled.scratch import WORD_BITS, Lookup, Work


@helper
def score_passages(index: Lookup, work: Work, terms: Array, variants: Array) -> None:
    """A term at a time. Of a term's variants, a passage takes the one that weighs most."""
    bm25, total_idf, count = work.bm25, 0.0, 0
    for at in range(len(bm25)):
        bm25[at] = 0
    for at in range(len(terms)):
        total_idf += terms[at].idf
    work.question[0].terms = len(terms)
    for at in range(len(terms)):
        term, slot = terms[at], work.slots[at]
        slot.idf, slot.share, slot.reach = term.idf, term.idf / total_idf, term.reach
        slot.first, slot.stop = count, count + term.stop - term.first
        is_alone = term.stop - term.first == 1
        for row in range(term.first, term.stop):
            given, variant = variants[row], work.variants[count]
            variant.first, variant.stop = index.starts[given.term], index.starts[given.term + 1]
            variant.fit, variant.unit = given.weight, term.idf * given.weight / FULL_WEIGHT
            _read(index, variant, work.bitmaps[count], bm25 if is_alone else work.rivals, is_alone)
            count += 1
        for row in range(slot.stop if is_alone else slot.first, slot.stop):
            _move(index.holders, work.variants[row], work.rivals, bm25)
    for at in range(len(work.allowed)):
        bm25[at] *= work.allowed[at]


@helper
def _read(index: Lookup, variant: Array, bitmap: Array, scores: Array, adds: bool) -> None:
    """Fill the variant's bitmap, and add its weights to `scores` or else keep the larger."""
    for at in range(len(bitmap)):
        bitmap[at].bits = 0
    unit, bits, last = variant.unit, 0, 0
    for row in range(variant.first, variant.stop):
        passage, weight = index.holders[row], np.float32(index.weights[row]) * unit
        scores[passage] = scores[passage] + weight if adds else max(scores[passage], weight)
        at = passage // WORD_BITS
        bits = (bits if at == last else 0) | 1 << passage % WORD_BITS
        bitmap[at].bits, last = bits, at
    before = variant.first + 0
    for at in range(len(bitmap)):
        bitmap[at].before, before = before, before + count_ones(bitmap[at].bits)


@helper
def _move(holders: Array, variant: Array, source: Array, target: Array) -> None:
    for row in range(variant.first, variant.stop):
        target[holders[row]] += source[holders[row]]
        source[holders[row]] = 0


@helper
def _row(bitmap: Array, passage: int) -> int:
    """The variant's first posting that is not before the passage."""
    word = bitmap[np.uint32(passage) // WORD_BITS]
    return word.before + count_ones(word.bits & (1 << np.uint32(passage) % WORD_BITS) - 1)


@helper
def _holds(bitmap: Array, passage: int) -> int:
    return bitmap[np.uint32(passage) // WORD_BITS].bits >> np.uint32(passage) % WORD_BITS & 1


@helper
def match_terms(index: Lookup, work: Work, passage: int, matches: Array) -> None:
    """Fill a `MATCH` for each of the question's terms."""
    own, counts = index.passages[passage], index.position_starts
    for slot in range(work.question[0].terms):
        match = matches[slot]
        match.weight = match.fit = match.frequency = 0.0
        match.segments = 0
        for at in range(work.slots[slot].first, work.slots[slot].stop):
            variant, bitmap = work.variants[at], work.bitmaps[at]
            first, stop = _row(bitmap, own.first), _row(bitmap, own.stop)
            if first == stop:
                continue
            match.frequency += variant.fit * (counts[stop] - counts[first])
            if _holds(bitmap, passage):
                row = _row(bitmap, passage)
                weight = np.float32(index.weights[row]) * variant.unit
                if weight > match.weight:
                    match.weight, match.fit = weight, variant.fit
                    match.row, match.segments = row, index.segments[row]


@helper
def new_words(index: Lookup, work: Work, passage: int) -> float:
    """The passage's BM25 weight beyond the path's best for each term."""
    words = 0.0
    for slot in range(work.question[0].terms):
        own = work.slots[slot]
        best = own.covered
        for at in range(own.first, own.stop):
            holds = _holds(work.bitmaps[at], passage)  # as a factor, which no branch must guess
            weight = np.float32(index.weights[_row(work.bitmaps[at], passage) * holds] * holds)
            best = max(best, weight * work.variants[at].unit)
        words += best - own.covered
    return words * work.question[0].per_bm25


@helper
def is_phrase(index: Lookup, before: Array, match: Array, reach: int) -> bool:
    """Whether a term stands at most `reach` positions after the question's term before."""
    if before.segments & match.segments == 0:
        return False
    starts = index.position_starts
    left, right = np.int64(starts[before.row]), np.int64(starts[match.row])
    while left < starts[before.row + 1] and right < starts[match.row + 1]:
        distance = np.int64(index.positions[right]) - np.int64(index.positions[left])
        if 0 < distance <= reach:
            return True
        left, right = left + (distance > 0), right + (distance <= 0)
    return False


@helper
def share_in(work: Work, matches: Array, segments: int) -> float:
    """The share of the question's terms that these segments of a passage hold."""
    share = 0.0
    for slot in range(work.question[0].terms):
        match = matches[slot]
        share += work.slots[slot].share * match.fit * (match.segments & segments != 0)
    return share
