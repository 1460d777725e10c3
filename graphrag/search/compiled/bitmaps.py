"""A term's postings as a bit for each passage. A rank query (Jacobson, 1989) finds one's row."""

import numpy as np

from graphrag.search.compiled.scratch import WORD_BITS, Lookup, Work
from graphrag.text.compiled.intrinsics import count_ones
from graphrag.text.compiled.jit import Array, helper, signed


@helper
def find_bitmap(index: Lookup, work: Work, term: int, number: int) -> None:
    """Give the question's variant of this number a bitmap.

    A common term's is slow to make and soon wanted again, so it goes in a direct-mapped cache.
    """
    variant, cache = work.variants[number], work.cached_terms
    at = term % len(cache)
    is_cached = variant.stop - variant.first > work.bitmaps.shape[1]
    for earlier in range(number):
        is_cached &= work.variants[earlier].bitmap != at
    variant.bitmap = at if is_cached else len(cache) + number
    if not is_cached or cache[at] != term:
        _fill(work.bitmaps[variant.bitmap], index.holders, variant)
    if is_cached:
        cache[at] = term


@helper
def _fill(bitmap: Array, holders: Array, variant: Array) -> None:
    for at in range(len(bitmap)):
        bitmap[at].bits = 0
    for row in range(variant.first, variant.stop):
        bitmap[holders[row] // WORD_BITS].bits |= 1 << holders[row] % WORD_BITS
    before = signed(variant.first)
    for at in range(len(bitmap)):
        bitmap[at].before, before = before, before + count_ones(bitmap[at].bits)


@helper
def holds(bitmap: Array, passage: int) -> int:
    return bitmap[np.uint32(passage) // WORD_BITS].bits >> np.uint32(passage) % WORD_BITS & 1


@helper
def row_of(bitmap: Array, passage: int) -> int:
    """The term's first posting that is not before the passage."""
    word = bitmap[np.uint32(passage) // WORD_BITS]
    return word.before + count_ones(word.bits & (1 << np.uint32(passage) % WORD_BITS) - 1)
