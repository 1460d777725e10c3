"""Two instructions of the processor that numba has no name for."""

from collections.abc import Callable
from typing import Any

from llvmlite.ir import FunctionType, VoidType
from numba import int64, void
from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
from numba.extending import intrinsic

_PREFETCH = FunctionType(VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
_TO_READ_SOON = int32_t(0), int32_t(3), int32_t(1)  # a read, into every level of the data cache


def _count_ones(_typing: Any, _word: Any) -> Any:
    return int64(int64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


def _prefetch(_typing: Any, array: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), voidptr_t)
        function = get_or_insert_function(builder.module, _PREFETCH, "llvm.prefetch.p0")
        builder.call(function, [address, *_TO_READ_SOON])

    return void(array, int64), generate


count_ones: Callable[[int], int] = intrinsic(_count_ones)
"""`int.bit_count`, for 64 bits."""
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Start fetching `array[at]` from memory. A position outside the array does no harm."""
