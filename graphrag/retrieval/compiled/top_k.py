"""The best few of many items, in a binary heap with the worst at its root."""

from graphrag.index.loops.jit import Array, helper


@helper
def push_top_k(heap: Array, count: int, k: int, value: float, item: int) -> int:
    """Keep the `k` best, the higher item on a tie. Returns how many the heap now holds."""
    if count == k:
        if _beats(value, item, heap[0]):
            _sift_down(heap, count, value, item)
        return count
    at = count
    while at > 0 and not _beats(value, item, heap[(at - 1) // 2]):
        parent = (at - 1) // 2
        heap[at].value, heap[at].item = heap[parent].value, heap[parent].item
        at = parent
    heap[at].value, heap[at].item = value, item
    return count + 1


@helper
def sort_top_k(heap: Array, count: int) -> None:
    """Put the best first, after which the array is no heap."""
    for last in range(count - 1, 0, -1):
        value, item = heap[last].value, heap[last].item
        heap[last].value, heap[last].item = heap[0].value, heap[0].item
        _sift_down(heap, last, value, item)


@helper
def _sift_down(heap: Array, count: int, value: float, item: int) -> None:
    """Replace the root."""
    at, child = 0, 1
    while child < count:
        if child + 1 < count:
            child += _beats(heap[child].value, heap[child].item, heap[child + 1])
        if not _beats(value, item, heap[child]):
            break
        heap[at].value, heap[at].item = heap[child].value, heap[child].item
        at, child = child, 2 * child + 1
    heap[at].value, heap[at].item = value, item


@helper
def _beats(value: float, item: int, other: Array) -> bool:
    return (value > other.value) | ((value == other.value) & (item > other.item))
