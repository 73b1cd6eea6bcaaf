"""Notice integers that wrap around, and on request compute as if they had 64 bits."""

from typing import Any

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.arithmetic import numpy_dtype
from autograder.emulator.findings import Finding
from autograder.emulator.memory import Memory

_GROWING = (np.add, np.subtract, np.multiply, np.left_shift)
_WATCHED = ("int32", "int16", "uint16")  # hashes and bit tricks rely on the others wrapping


class Widening(Memory):
    wrap: Finding | None = None  # the latest
    widening = False  # a tile that does not fit its type then holds int64 data

    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        dtype = lhs.dtype.scalar
        if dtype.name in _WATCHED and (op in _GROWING or self.widening):
            exact = op(lhs.data.astype(np.int64), rhs.data.astype(np.int64))
            if exact.dtype.kind != "b":
                return self._fitted(exact, dtype)
        return super().binary_op(lhs, rhs, op)

    def create_int_cast(self, src: TensorHandle, dst_type: Any, is_signed: bool) -> TensorHandle:
        dtype = dst_type.scalar
        if dtype.primitive_bitwidth == 16 < src.dtype.scalar.primitive_bitwidth:
            return self._fitted(src.data.astype(np.int64), dtype)
        return self.cast_impl(src, dst_type)

    def create_bitcast(self, src: TensorHandle, dst_type: Any) -> TensorHandle:
        data = src.data.astype(numpy_dtype(src.dtype), copy=False)
        return super().create_bitcast(TensorHandle(data, src.dtype), dst_type)

    def _fitted(self, exact: np.ndarray, dtype: Any) -> TensorHandle:
        data = exact.astype(numpy_dtype(dtype))
        if not (over := data != exact).any():
            return TensorHandle(data, dtype)
        message = f"This reaches {exact[over].flat[0]:,}, which wraps around in {dtype}."
        self.wrap = self.journal.finding("wrap", message)
        return TensorHandle(exact if self.widening else data, dtype)
