"""`tl.reduce` for the interpreter, whose own version takes a custom one element by element."""

import sys
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter


class _Divergent(Exception):
    """The lanes of a combining function disagree at an `if`. Its argument is the condition."""


def truth(tensor: Any) -> bool:
    """Only a kernel sees the value: Triton's own `if mask:` means `if mask is not None:`."""
    if "_assigned_" not in sys._getframe(1).f_globals:
        return True
    data = tensor.handle.data
    if data.size > 1 and data.any() != data.all():
        raise _Divergent(data.astype(bool))
    return bool(data.flat[0])


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **unused: Any) -> Any:
    axis, keep_dims = tl.core._unwrap_if_constexpr(axis), bool(keep_dims)
    tensors = (input,) if isinstance(input, tl.tensor) else tuple(input)
    shape = tensors[0].handle.data.shape
    if axis is None and sum(size > 1 for size in shape) > 1:
        message = f"This reduction has no axis, so it merges the whole {shape} tile into one value."
        interpreter.interpreter_builder.journal.clue("no_axis", message)
    if axis is not None:
        axis %= len(shape)
    stock = interpreter.ReduceOps(axis, combine_fn, keep_dims)
    standard = tl.standard
    vectorised = (
        standard._sum_combine,
        standard._elementwise_max,
        standard._elementwise_min,
        standard._argmax_combine_tie_break_left,
        standard._argmin_combine_tie_break_left,
    )
    if any(combine_fn is known for known in vectorised) and tensors[0].dtype != tl.bfloat16:
        results = stock.apply(tensors)
    else:
        results = _by_halves(stock, tensors)
    if results[0].handle.data.size == 1:  # every thread gets it, so all have waited for the rest
        interpreter.interpreter_builder.create_barrier()
    return results[0] if isinstance(input, tl.tensor) else tuple(results)


def _by_halves(stock: Any, tensors: tuple[Any, ...]) -> list[Any]:
    """Pairs distant elements first, as a GPU does: a function that relies on order shows it."""
    shape, axis = tensors[0].handle.data.shape, stock.axis
    arrays = [
        t.handle.data.ravel() if axis is None else np.moveaxis(t.handle.data, axis, 0)
        for t in tensors
    ]
    while len(arrays[0]) > 1:
        half = len(arrays[0]) // 2
        operands = [array[part] for part in (slice(half), slice(half, None)) for array in arrays]
        arrays = _combine(stock, operands, [tensor.dtype for tensor in tensors] * 2)
    kept = [1 if axis in (None, i) else size for i, size in enumerate(shape)]
    return [
        stock.to_tensor(array.reshape(kept) if stock.keep_dims else array[0], tensor.dtype)
        for array, tensor in zip(arrays, tensors, strict=True)
    ]


def _combine(stock: Any, operands: list[np.ndarray], dtypes: list[Any]) -> list[np.ndarray]:
    """All lanes at once. Where they part ways, each side runs with the other's lanes replaced."""
    shape = operands[0].shape
    try:
        merged = stock.combine_fn(*map(stock.to_tensor, operands, dtypes))
    except _Divergent as divergence:
        taken = np.broadcast_to(divergence.args[0], shape)
        sides = [
            _combine(stock, [np.where(side, array, array[side][0]) for array in operands], dtypes)
            for side in (taken, ~taken)
        ]
        return [np.where(taken, yes, no) for yes, no in zip(*sides, strict=True)]
    merged = (merged,) if isinstance(merged, tl.tensor) else merged
    return [np.broadcast_to(tensor.handle.data, shape) for tensor in merged]
