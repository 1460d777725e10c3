"""The best few of many items, in a binary heap with the worst at its root.

An entry is one integer that holds a value and an item, so that comparing two needs no branch.
"""

import numpy as np

from graphrag.jit import Array, helper, signed


@helper
def entry(value: float, item: int) -> int:
    """Entries order as their values do in 32 bits, and then as their items."""
    # The bits of negative floats run backwards, so they are flipped.
    bits = signed(np.float32(value + 0.0).view(np.int32))  # adding 0 turns -0 into 0
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | item


@helper
def item_of(entry: int) -> int:
    return entry & 0xFFFFFFFF


@helper
def push_top_k(heap: Array, count: int, k: int, entry: int) -> int:
    """Keep the `k` best. Returns how many the heap now holds."""
    if count == k:
        if entry > heap[0]:
            _sift_down(heap, count, entry)
        return count
    at = count
    while at > 0 and entry < heap[(at - 1) >> 1]:
        heap[at], at = heap[(at - 1) >> 1], (at - 1) >> 1
    heap[at] = entry
    return count + 1


@helper
def sort_top_k(heap: Array, count: int) -> None:
    """Put the best first, after which the array is no heap."""
    for last in range(count - 1, 0, -1):
        moved, heap[last] = heap[last], heap[0]
        _sift_down(heap, last, moved)


@helper
def _sift_down(heap: Array, count: int, entry: int) -> None:
    """Replace the root."""
    at, child = 0, 1
    while child < count:
        child += heap[min(child + 1, count - 1)] < heap[child]
        if entry < heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = entry
