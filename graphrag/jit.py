"""How loops are compiled. Numba is slow to import, so that waits until a loop is first called.

Compile time counts on a first run, so the loops allocate nothing and call no numpy function: they
read and write arrays that their callers lay out.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

from graphrag.hashing import hash_code

Function = TypeVar("Function", bound=Callable[..., Any])
Array = Any
"""An array or a record inside a compiled loop, where a record's fields are attributes."""
signed = cast(Callable[[Any], int], np.int64)
"""A narrow or unsigned field as a plain integer. An unsigned index is spared the test for -1."""

_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_unregistered: list[Callable[..., Any]] = []
"""The helpers that numba has not been told of."""
_lock = Lock()
_hash_code = cache(hash_code)


def kernel(function: Function, sources: tuple[str, ...] = ("text",)) -> Function:
    """Compile a loop that Python calls. It runs without the GIL.

    `sources` are the library's folders and files that hold its helpers and constants. Numba's cache
    would not notice an edit to those, so their hash becomes part of the loop's name.
    """
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _lock:
                compiled = compiled or _compile(function, sources)
        return compiled(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    _unregistered.append(function)
    return function


def count_ones(word: int) -> int:
    """The number of bits that are set in 64. In a kernel this is one instruction."""
    return (word % 2**64).bit_count()


def prefetch(array: Array, at: int) -> None:
    """In a kernel, start fetching `array[at]` from memory. A position outside does no harm."""


def _compile(function: Callable[..., Any], sources: tuple[str, ...]) -> Any:
    from numba import njit
    from numba.extending import register_jitable

    _register_instructions()
    while _unregistered:
        register_jitable(forceinline=True, **_LEAN)(_unregistered.pop())
    function.__qualname__ += f"_{_hash_code('jit.py', *sources)[:8]}"
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        return njit(nogil=True, cache=True, **_LEAN)(function)
    return njit(nogil=True, **_LEAN)(function)


@cache
def _register_instructions() -> None:
    """Teach numba `count_ones` and `prefetch`, two instructions that it has no name for."""
    from llvmlite.ir import FunctionType, VoidType
    from numba import int64, types, void
    from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
    from numba.extending import lower_builtin, type_callable

    def emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        at = context.cast(builder, values[1], signature.args[1], int64)
        address = builder.bitcast(builder.gep(data, [at]), voidptr_t)
        kind = FunctionType(VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        to_read_soon = int32_t(0), int32_t(3), int32_t(1)  # into every level of the data cache
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *to_read_soon])
        return context.get_dummy_value()

    type_callable(count_ones)(lambda _context: lambda word: int64)
    lower_builtin(count_ones, int64)(lambda _context, builder, _, values: builder.ctpop(values[0]))
    type_callable(prefetch)(lambda _context: lambda array, at: void)
    lower_builtin(prefetch, types.Array, types.Integer)(emit_prefetch)
