"""How loops are compiled.

Compile time counts on a first run, so they allocate nothing and call no numpy function: they read
and write arrays that their callers lay out.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

from graphrag.hashing import hash_code

Function = TypeVar("Function", bound=Callable[..., Any])
Array = Any
"""An array or a record inside a compiled loop, where a record's fields are attributes."""
signed = cast(Callable[[Any], int], np.int64)
"""A narrow or unsigned field as a plain integer. An unsigned index is spared the test for -1."""

_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_hash_code = cache(hash_code)


def kernel(function: Function, sources: tuple[str, ...] = ("text",)) -> Function:
    """Compile a loop that Python calls. It runs without the GIL.

    `sources` are the library's folders and files that hold its helpers and constants. Numba's cache
    would not notice an edit to those, so their hash becomes part of the loop's name.
    """
    function.__qualname__ += f"_{_hash_code(*sources)[:8]}"
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        return cast(Function, njit(nogil=True, cache=True, **_LEAN)(function))
    return cast(Function, njit(nogil=True, **_LEAN)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(forceinline=True, **_LEAN)(function))


def inlined(function: Function) -> Function:
    """Paste a function into its one caller. Each level of calls has its callees compiled again."""
    return cast(Function, njit(inline="always")(function))
