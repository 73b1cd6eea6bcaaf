"""The atomic updates that the interpreter's own code lacks, or rounds otherwise than a GPU."""

from collections.abc import Callable

import numpy as np
from triton._C.libtriton import interpreter as native
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import casts, floats

Update = Callable[[np.ndarray, np.ndarray], np.ndarray]  # new bits, from old bits and their lanes
_CANNOT_UNDERFLOW = 2.0**-100  # a float32 sum with so large a term is not subnormal


def exchange(pointers: TensorHandle, value: TensorHandle, mask: np.ndarray) -> TensorHandle:
    new = _flat_bits(value)
    return _in_turn(pointers, value, mask, lambda old, lanes: new[lanes])


def compare_and_swap(
    pointers: TensorHandle, expected: TensorHandle, value: TensorHandle
) -> TensorHandle:
    """Bits are compared, so -0 is not +0, and a NaN can match."""
    wanted, new = _flat_bits(expected), _flat_bits(value)

    def update(old: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        return np.where(old == wanted[lanes], new[lanes], old)

    return _in_turn(pointers, value, np.ones(new.size, bool), update)


def needs_own_add(pointers: TensorHandle, value: TensorHandle, mask: np.ndarray) -> bool:
    """The interpreter's is far quicker when lanes share a cell, and right for ordinary float32."""
    if value.data.dtype != np.float32:
        return value.data.itemsize == 2
    old = native.load(pointers.data, mask, np.zeros_like(value.data), value.data.dtype)
    sizes = np.abs([old, value.data])
    return bool(((sizes > 0) & (sizes < _CANNOT_UNDERFLOW)).any())


def add(pointers: TensorHandle, value: TensorHandle, mask: np.ndarray) -> TensorHandle:
    dtype, terms = value.dtype.scalar, casts.unpack(value).ravel()
    flush = floats.flush if dtype.is_fp32() else np.asarray

    def update(old: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        before = casts.unpack(TensorHandle(old.view(value.data.dtype), dtype))
        return _flat_bits(casts.pack(flush(flush(before) + flush(terms[lanes])), dtype))

    return _in_turn(pointers, value, mask, update)


def _flat_bits(tile: TensorHandle) -> np.ndarray:
    return floats.bits(tile.data.ravel())


def _in_turn(
    pointers: TensorHandle, value: TensorHandle, mask: np.ndarray, update: Update
) -> TensorHandle:
    """In rounds, each with the first lane that still waits for its cell. Gives the old values."""
    addresses, waiting = pointers.data.ravel(), np.flatnonzero(mask)
    found = np.zeros(addresses.size, f"u{value.data.itemsize}")
    while waiting.size:
        cells, first = np.unique(addresses[waiting], return_index=True)
        lanes, every = waiting[first], np.ones(cells.size, bool)
        found[lanes] = native.load(cells, every, found[lanes], found.dtype)
        native.store(cells, update(found[lanes], lanes), every)
        waiting = np.delete(waiting, first)
    return TensorHandle(found.view(value.data.dtype).reshape(value.data.shape), value.dtype.scalar)
