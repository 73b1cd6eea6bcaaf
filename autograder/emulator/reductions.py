"""Reductions, scans and maps. The interpreter's own take a custom function element by element."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import floats
from autograder.emulator.syntax import Divergent, semantic

Arrays = list[np.ndarray]  # as they are stored, so bfloat16 is its bits
_standard = tl.standard


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **unused: Any) -> Any:
    axis = tl.core._unwrap_if_constexpr(axis)
    tensors = (input,) if isinstance(input, tl.tensor) else tuple(input)
    arrays, dtypes = [t.handle.data for t in tensors], [t.dtype for t in tensors]
    shape = arrays[0].shape
    if axis is None:
        if sum(size > 1 for size in shape) > 1:
            message = (
                f"This reduction has no axis, so it merges the whole {shape} tile into one value."
            )
            interpreter.interpreter_builder.journal.clue("no_axis", message)
        arrays, axis, shape = [array.ravel() for array in arrays], 0, (1,) * len(shape)
        kept = shape if keep_dims else ()
    else:
        axis %= len(shape)
        kept = shape[:axis] + (1,) * bool(keep_dims) + shape[axis + 1 :]
    merged = _at_once(combine_fn, arrays, dtypes[0], axis)
    merged = merged or _by_halves(_combiner(combine_fn, dtypes), arrays, axis)
    if merged[0].size == 1:  # every thread gets it, so all have waited for the rest
        interpreter.interpreter_builder.create_barrier()
    results = [_tensor(array, dtype, kept) for array, dtype in zip(merged, dtypes, strict=True)]
    return results[0] if isinstance(input, tl.tensor) else tuple(results)


def scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False, **unused: Any) -> Any:
    """As in a warp: each lane takes in the one before it, then the two before those, and so on."""
    axis, order = tl.core._unwrap_if_constexpr(axis), -1 if reverse else 1
    tensors = (input,) if isinstance(input, tl.tensor) else tuple(input)
    combine = _combiner(combine_fn, [tensor.dtype for tensor in tensors])
    copies = [tensor.handle.data.copy() for tensor in tensors]
    views = [np.swapaxes(copy, axis, 0)[::order] for copy in copies]
    for step in range(len(views[0]).bit_length() - 1):
        merged = combine([view[: -(2**step)] for view in views] + [v[2**step :] for v in views])
        for view, values in zip(views, [values.copy() for values in merged], strict=True):
            view[2**step :] = values
    results = [_tensor(c, t.dtype, c.shape) for c, t in zip(copies, tensors, strict=True)]
    return results[0] if isinstance(input, tl.tensor) else tuple(results)


def map_elementwise(scalar_fn: Any, *args: Any, pack: Any = 1, **unused: Any) -> Any:
    tensors, pack = semantic.broadcast_tensors(*args), int(pack)
    operands = [t.handle.data.ravel()[lane::pack] for t in tensors for lane in range(pack)]
    tiles = _on_lanes(scalar_fn, operands, [t.dtype for t in tensors for _ in range(pack)])
    shape = tuple(map(int, tensors[0].shape))
    results = [
        _tensor(np.stack([tile.data for tile in tiles[n : n + pack]], -1), tiles[n].dtype, shape)
        for n in range(0, len(tiles), pack)
    ]
    return results[0] if len(tiles) == 1 else tuple(results)


def _tensor(data: np.ndarray, dtype: Any, shape: tuple[int, ...]) -> Any:
    kind = tl.block_type(dtype, list(shape)) if shape else dtype
    return tl.tensor(TensorHandle(data.reshape(shape or 1), dtype), kind)


def _at_once(function: Any, arrays: Arrays, dtype: Any, axis: int) -> Arrays | None:
    """Triton's own reductions, wherever one call of NumPy gives what a GPU does."""
    data = arrays[0]
    options: dict[str, Any] = {"axis": axis, "keepdims": True}
    if dtype.is_int1() or (dtype.is_floating() and data.itemsize < 4):
        return None  # each step rounds or wraps
    if function is _standard._sum_combine:
        if dtype.is_floating() and data.strides[axis] != data.itemsize:
            return None  # NumPy would add one row after another, and lose more digits
        return [np.add.reduce(data, dtype=data.dtype, initial=-0.0, **options)]
    if function is _standard._xor_combine:
        return [np.bitwise_xor.reduce(data, **options)]
    if function is _standard._elementwise_max or function is _standard._elementwise_min:
        largest = function is _standard._elementwise_max
        result = (np.fmax if largest else np.fmin).reduce(data, **options)
        if dtype.is_floating() and not result.all():  # +0 is greater than -0
            zero = data.dtype.type(0.0 if largest else -0.0)
            present = (floats.bits(data) == zero.view(f"u{data.itemsize}")).any(**options)
            result = np.where(result == 0, np.where(present, zero, -zero), result)
        return [result]
    largest = function is _standard._argmax_combine_tie_break_left
    if largest or function is _standard._argmin_combine_tie_break_left:
        where = (np.argmax if largest else np.argmin)(data, **options)
        found = [np.take_along_axis(array, where, axis) for array in arrays]
        return None if np.isnan(found[0]).any() else found
    return None


def _by_halves(combine: Callable[[Arrays], Arrays], arrays: Arrays, axis: int) -> Arrays:
    """Pairs distant elements first, as a GPU does: a function that relies on order shows it."""
    arrays = [np.swapaxes(array, axis, 0) for array in arrays]
    while half := len(arrays[0]) // 2:
        arrays = combine([array[:half] for array in arrays] + [array[half:] for array in arrays])
    return [np.swapaxes(array, axis, 0) for array in arrays]


def _combiner(function: Any, dtypes: list[Any]) -> Callable[[Arrays], Arrays]:
    """It takes the left operands and then the right ones."""
    if function is _standard._sum_combine and dtypes[0] in (tl.float32, tl.float64, tl.int32):
        return lambda operands: [operands[0] + operands[1]]
    return lambda operands: [tile.data for tile in _on_lanes(function, operands, dtypes * 2)]


def _on_lanes(function: Any, operands: Arrays, dtypes: list[Any]) -> list[TensorHandle]:
    """Call a scalar function on all lanes at once, and on each side apart where they part ways."""
    shape = operands[0].shape
    # They pass for scalars: tiles must have sides that are powers of two, and a scan's do not.
    scalars = [
        tl.tensor(TensorHandle(*pair), pair[1]) for pair in zip(operands, dtypes, strict=True)
    ]
    try:
        results = function(*scalars)
    except Divergent as divergence:
        taken = np.broadcast_to(divergence.args[0], shape)
        sides = [  # the other side's lanes are replaced by one of this side's
            _on_lanes(function, [np.where(side, x, x[side][0]) for x in operands], dtypes)
            for side in (taken, ~taken)
        ]
        pairs = zip(*sides, strict=True)
        return [TensorHandle(np.where(taken, yes.data, no.data), yes.dtype) for yes, no in pairs]
    tensors = map(semantic.to_tensor, results if isinstance(results, tuple) else [results])
    return [TensorHandle(np.broadcast_to(t.handle.data, shape), t.dtype) for t in tensors]
