"""Matrix products, with the operands that tensor cores see."""

from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import casts

_TF32_BITS = np.uint32(0xFFFFE000)  # the sign, the exponent and 10 bits of the fraction
_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
_E2M1 = np.concatenate([_E2M1, -_E2M1])


def dot(a: TensorHandle, b: TensorHandle, total: TensorHandle, precision: Any) -> TensorHandle:
    wide = np.float32 if total.dtype.scalar.is_fp16() else total.data.dtype
    x, y = (casts.unpack(tile).astype(wide, copy=False) for tile in (a, b))
    if not a.dtype.scalar.is_fp32():
        product = x @ y
    elif precision == ir.INPUT_PRECISION.TF32 and casts.arch() >= 80:
        product = _tf32(x) @ _tf32(y)
    elif precision == ir.INPUT_PRECISION.BF16x3:  # all but the product of the two small halves
        (x, x_low), (y, y_low) = _bfloat16_halves(x), _bfloat16_halves(y)
        small = x_low @ y + x @ y_low
        product = x @ y + np.where(np.isnan(small), 0, small)
    else:
        product = x @ y
    return casts.pack(product + total.data, total.dtype.scalar)


def scaled(
    tile: TensorHandle, scale: TensorHandle | None, form: Any, k_axis: int, k_packed: bool
) -> np.ndarray:
    """An operand of `tl.dot_scaled`, as float32. `k_axis` is -1 on the left, -2 on the right."""
    values = np.swapaxes(casts.unpack(tile), k_axis, -1)
    if form == ir.ScaleDotElemTypeTY.E2M1:  # two to a byte, the low one first
        axis = -1 if k_packed else -2
        packed = np.swapaxes(values, axis, -1)
        pairs = np.stack([_E2M1[packed & 15], _E2M1[packed >> 4]], -1)
        values = np.swapaxes(pairs.reshape(*packed.shape[:-1], -1), axis, -1)
    if scale is not None:
        factors = casts.unpack(scale)
        if factors.dtype.kind != "f":  # an exponent alone
            exponents = factors.view(np.uint8).astype(np.uint32)
            factors = np.where(exponents == 255, np.nan, (exponents << 23).view(np.float32))
        values = values * np.repeat(factors, values.shape[-1] // factors.shape[-1], -1)
    return np.swapaxes(values, k_axis, -1).astype(np.float32)


def _tf32(values: np.ndarray) -> np.ndarray:
    return (values.view(np.uint32) & _TF32_BITS).view(np.float32)


def _bfloat16_halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    high = casts.unpack(casts.pack(values, tl.bfloat16))
    return high, casts.unpack(casts.pack(values - high, tl.bfloat16))
