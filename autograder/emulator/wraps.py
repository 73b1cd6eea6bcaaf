"""Notice integer arithmetic that wraps. It costs time, so only experiments ask for it."""

import linecache
from typing import Any

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.memory import Memory

_GROWING = (np.add, np.subtract, np.multiply)


class WatchingIntegers(Memory):
    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        result = super().binary_op(lhs, rhs, op)
        if self.trace and op in _GROWING and _is_narrow_integer(result):
            self._compare(op(lhs.data.astype(np.int64), rhs.data.astype(np.int64)), result)
        return result

    def cast_impl(self, src: TensorHandle, dst_type: Any, rounding: Any = None) -> TensorHandle:
        result = super().cast_impl(src, dst_type, rounding)
        if self.trace and src.dtype.scalar.is_int() and _is_narrow_integer(result):
            self._compare(src.data, result)
        return result

    def _compare(self, exact: np.ndarray, result: TensorHandle) -> None:
        if (over := exact != result.data).any():
            file, line = self.journal.place()
            source = linecache.getline(f"{self.journal.root}/{file}", line)
            if not any(word in source for word in ("rand", "^", ">>")):  # a hash may wrap
                value, dtype = int(np.broadcast_to(exact, over.shape)[over][0]), result.data.dtype
                self.journal.clue(
                    "wrap", f"An integer reaches {value:,} here, and wraps in {dtype}."
                )


def _is_narrow_integer(tile: TensorHandle) -> bool:
    return tile.data.dtype.kind == "i" and tile.data.itemsize < 8
