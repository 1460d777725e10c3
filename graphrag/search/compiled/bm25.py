"""BM25 for every passage at once, and then one passage's match of one term.

A question's postings are read whole, into a score for each passage, since a link may lead to any.
Only the few passages that a path visits need more than that.
"""

import numpy as np

from graphrag.index.postings import FULL_WEIGHT
from graphrag.search.compiled.bitmaps import find_bitmap, holds, row_of
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.text.compiled.jit import Array, helper, signed


@helper
def score_passages(index: Lookup, work: Work, terms: Array, variants: Array) -> None:
    """A term at a time. Of a term's variants, a passage takes the one that weighs most."""
    bm25, total_idf, count = work.bm25, 0.0, 0
    for at in range(len(bm25)):
        bm25[at] = 0
    for at in range(len(terms)):
        total_idf += terms[at].idf
    for at in range(len(terms)):
        term, slot = terms[at], work.slots[at]
        slot.idf, slot.share, slot.reach = term.idf, term.idf / total_idf, term.reach
        slot.first, slot.stop = count, count + term.stop - term.first
        for row in range(term.first, term.stop):
            given, variant = variants[row], work.variants[count]
            variant.first, variant.stop = index.starts[given.term], index.starts[given.term + 1]
            variant.fit, variant.unit = given.weight, term.idf * given.weight / FULL_WEIGHT
            find_bitmap(index, work, given.term, count)
            count += 1
        if slot.stop - slot.first == 1:
            _add(index, work.variants[slot.first], bm25)
        else:
            _add_best(index, work.variants[slot.first : slot.stop], bm25, work.rivals)
    work.question[0].terms, work.question[0].variants = len(terms), count
    for at in range(len(work.allowed)):
        bm25[at] *= work.allowed[at]


@helper
def _add(index: Lookup, variant: Array, bm25: Array) -> None:
    unit = variant.unit
    for row in range(variant.first, variant.stop):
        bm25[index.holders[row]] += np.float32(index.weights[row]) * unit


@helper
def _add_best(index: Lookup, variants: Array, bm25: Array, best: Array) -> None:
    for at in range(len(variants)):
        for row in range(variants[at].first, variants[at].stop):
            passage, weight = index.holders[row], np.float32(index.weights[row]) * variants[at].unit
            best[passage] = max(best[passage], weight)
    for at in range(len(variants)):
        for row in range(variants[at].first, variants[at].stop):
            bm25[index.holders[row]] += best[index.holders[row]]
            best[index.holders[row]] = 0


@helper
def match_terms(index: Lookup, work: Work, passage: int, matches: Array) -> None:
    """Fill a `MATCH` for each of the question's terms."""
    own, counts = index.passages[passage], index.position_starts
    for slot in range(work.question[0].terms):
        match = matches[slot]
        match.weight = match.fit = match.frequency = 0.0
        match.segments = 0
        for at in range(work.slots[slot].first, work.slots[slot].stop):
            variant = work.variants[at]
            bitmap = work.bitmaps[variant.bitmap]
            first, stop = row_of(bitmap, own.first), row_of(bitmap, own.stop)
            if first == stop:
                continue
            match.frequency += variant.fit * (counts[stop] - counts[first])
            if holds(bitmap, passage):
                row = row_of(bitmap, passage)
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
            bitmap = work.bitmaps[work.variants[at].bitmap]
            held = holds(bitmap, passage)  # as a factor, which no branch must guess
            weight = np.float32(index.weights[row_of(bitmap, passage) * held] * held)
            best = max(best, weight * work.variants[at].unit)
        words += best - own.covered
    return words * work.question[0].per_bm25


@helper
def is_phrase(index: Lookup, before: Array, match: Array, reach: int) -> bool:
    """Whether a term stands at most `reach` positions after the question's term before."""
    if before.segments & match.segments == 0:
        return False
    starts = index.position_starts
    left, right = signed(starts[before.row]), signed(starts[match.row])
    while left < starts[before.row + 1] and right < starts[match.row + 1]:
        distance = signed(index.positions[right]) - signed(index.positions[left])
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
