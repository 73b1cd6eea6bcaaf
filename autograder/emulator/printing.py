"""A tile as `print` and the debugger show it. A pointer reads as `x[12]`."""

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle


def values(tile: TensorHandle) -> np.ndarray:
    """A scalar has no axes. bfloat16 and fp8 are numbers here, not their bits."""
    data, dtype = tile.data, tile.dtype.scalar
    if dtype.is_ptr():
        data = np.vectorize(lambda address: _pointer(address, dtype), otypes=[str])(data)
    elif dtype.is_floating() and data.dtype.kind == "u":
        data = interpreter.interpreter_builder.cast_impl(tile, tl.float32).data
    return data.reshape(()) if data.size == 1 else data


def text(tile: TensorHandle) -> str:
    if tile.dtype.scalar.is_ptr() and tile.data.size > 1:  # name only those that are shown
        named: Any = {"int": lambda address: _pointer(address, tile.dtype.scalar)}
        return np.array2string(tile.data, formatter=named)
    return str(values(tile))


def _pointer(address: np.uint64, dtype: tl.pointer_type) -> str:
    width = max(1, dtype.element_ty.primitive_bitwidth // 8)
    signed = int(np.uint64(address).astype(np.int64))
    return str(interpreter.interpreter_builder.regions.describe(signed, width))
