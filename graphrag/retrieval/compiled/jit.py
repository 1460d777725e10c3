"""How the search is compiled.

Compile time counts on a first run, so the loops allocate nothing and call no numpy function: they
read and write arrays of records that the engine lays out.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

from graphrag.hashing import hash_code

Function = TypeVar("Function", bound=Callable[..., Any])

_CODE = hash_code("retrieval/compiled", "retrieval/constants.py", "index")[:8]
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It runs without the GIL."""
    # Numba's cache goes by the name, and would not notice an edit to a helper in another file.
    function.__qualname__ += f"_{_CODE}"
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        return cast(Function, njit(nogil=True, cache=True, **_LEAN)(function))
    return cast(Function, njit(nogil=True, **_LEAN)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_LEAN)(function))


def inlined(function: Function) -> Function:
    """Paste a function into its one caller. Each level of calls has its callees compiled again."""
    return cast(Function, njit(inline="always")(function))
