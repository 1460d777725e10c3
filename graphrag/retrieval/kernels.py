"""What the compiled loops share.

Compile time counts on a first run, so the loops allocate nothing and call no numpy function: they
read and write arrays of records that their callers lay out.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from graphrag.hashing import hash_code
from graphrag.retrieval.layout import Array

Function = TypeVar("Function", bound=Callable[..., Any])

_CODE = hash_code("retrieval")[:8]
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It runs without the GIL."""
    # Numba's cache goes by the name, and would not notice an edit to a helper in another file.
    function.__qualname__ += f"_{_CODE}"
    return cast(Function, njit(nogil=True, cache=True, **_LEAN)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_LEAN)(function))


def inlined(function: Function) -> Function:
    """Paste a function into its one caller. Each level of calls has its callees compiled again."""
    return cast(Function, njit(inline="always")(function))


@helper
def offer(best: Array, count: int, room: int, value: float, item: int) -> int:
    """Keep the `room` best of the offers in order, the higher item on a tie; return their count."""
    at = count
    while at > 0 and (
        value > best[at - 1].value or (value == best[at - 1].value and item > best[at - 1].item)
    ):
        if at < room:
            best[at].value, best[at].item = best[at - 1].value, best[at - 1].item
        at -= 1
    if at < room:
        best[at].value, best[at].item = value, item
    return count + (count < room)
