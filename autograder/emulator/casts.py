"""Between Triton's types and NumPy's, with a GPU's rounding."""

from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import floats

TRITON = tuple(map(int, triton.__version__.split(".")[:2]))

# The interpreter builds its table of types anew at each call: a quarter of a scalar loop's time.
_STORAGE = {
    name: interpreter._get_np_dtype(tl.dtype(name))
    for name in tl.dtype.SINT_TYPES + tl.dtype.UINT_TYPES + tl.dtype.FP_TYPES
}
_ADDRESS = np.dtype(np.uint64)

_BYTES = np.arange(256, dtype=np.uint16)
_E5M2 = (_BYTES << 8).view(np.float16)
_E4M3 = (_BYTES >> 7 << 15 | (_BYTES & 0x7F) << 7).view(np.float16) * 256
_E4M3[[0x7F, 0xFF]] = np.nan
# NumPy lacks these, so the interpreter keeps their bits in integers, and would add those.
_FLOAT8 = {"fp8e5": _E5M2.astype(np.float32), "fp8e4nv": _E4M3.astype(np.float32)}
_PACKED = set(tl.dtype.FP_TYPES) - {"fp16", "fp32", "fp64"}


class Unsupported(Exception):
    """The kernel compiles, but only a GPU can run it."""


def numpy_dtype(dtype: Any) -> Any:
    return _STORAGE.get(dtype.scalar.name, _ADDRESS)


def arch() -> int:
    """That of the emulated card: 80 for sm_80."""
    return int(triton.runtime.driver.active.get_current_target().arch)


def unpack(handle: TensorHandle) -> np.ndarray:
    """A tile's numbers. bfloat16 and fp8 come as float32."""
    data = handle.data
    if data.dtype.kind != "u" or (name := handle.dtype.scalar.name) not in _PACKED:
        return data
    if name == "bf16":
        return (data.astype(np.uint32) << 16).view(np.float32)
    return _float8_table(name)[data]


def pack(data: np.ndarray, dtype: Any) -> TensorHandle:
    """Numbers as a tile of this type. Floats round to the nearest."""
    if dtype.name == "bf16":
        return TensorHandle(_to_bfloat16(data), dtype)
    if dtype.name in _PACKED:
        return TensorHandle(_to_float8(data, dtype), dtype)
    return TensorHandle(data.astype(numpy_dtype(dtype), copy=False), dtype)


def convert(source: TensorHandle, target: Any, toward_zero: bool = False) -> TensorHandle:
    data = unpack(source)
    if data.dtype.kind == "f" and target.is_int():
        data = to_integer(data, numpy_dtype(target))
    elif target.name == "fp8e5" and (toward_zero or (arch() < 89 and TRITON < (3, 9))):
        return TensorHandle(_to_e5m2_in_software(source, toward_zero), target)
    elif target.is_bf16() and source.dtype.scalar.name == "fp8e5":  # infinity and NaN are lost
        lost = np.ldexp(np.copysign(4 + (source.data & 3), data), 14)
        data = np.where(np.isfinite(data), data, lost)
    elif target.is_bf16() and data.dtype.kind in "iu" and arch() >= 90:  # not through float32
        data = floats.round_to(data.astype(np.longdouble), 8, 0)
    elif toward_zero:
        data = _truncate(data, target)
    return pack(data, target)


def to_integer(data: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A float out of range becomes the nearest limit. Bytes are cut from a 16-bit result."""
    wide = np.dtype(f"{dtype.kind}{max(dtype.itemsize, 2)}")
    limits, values = np.iinfo(wide), data.astype(np.float64)
    inside = (values > limits.min) & (values < limits.max)
    result = np.where(inside, values, 0).astype(wide)
    if not inside.all():
        result[values <= limits.min], result[values >= limits.max] = limits.min, limits.max
        if 8 in (wide.itemsize, data.itemsize):  # NaN is otherwise 0
            floats.bits(result)[np.isnan(values)] = 1 << (limits.bits - 1)
    return result.astype(dtype)


def _truncate(data: np.ndarray, dtype: Any) -> np.ndarray:
    digits, bias = dtype.fp_mantissa_width + 1, dtype.exponent_bias
    largest = (2 - 2.0 ** (1 - digits)) * 2.0**bias
    cut = floats.round_to(data.astype(np.float64), digits, 2 - bias - digits, np.trunc)
    return np.where(np.isinf(cut), cut, cut.clip(-largest, largest))


def _to_bfloat16(data: np.ndarray) -> np.ndarray:
    if data.dtype == np.float64:  # rounding to float32 first could make a tie
        data = floats.round_to(data, 8, -133)
    single = data.astype(np.float32, copy=False)
    word = single.view(np.uint32)
    rounded = (word + 0x7FFF + (word >> 16 & 1)) >> 16
    return np.where(np.isnan(single), 0x7FFF, rounded).astype(np.uint16)


def _float8_table(name: str) -> np.ndarray:
    if name not in _FLOAT8:
        raise Unsupported(f"the type {name}")
    return _FLOAT8[name]


def _to_float8(data: np.ndarray, dtype: Any) -> np.ndarray:
    """Too large a number, infinity too, becomes the largest."""
    positive = _float8_table(dtype.name)[:128]
    finite = positive[np.isfinite(positive)]
    digits = dtype.fp_mantissa_width + 1
    size = floats.round_to(
        np.abs(data.astype(np.float64)), digits, 2 - dtype.exponent_bias - digits
    )
    code = np.searchsorted(finite, np.minimum(size, finite[-1])) | np.signbit(data) << 7
    return np.where(np.isnan(data), 0x7F, code).astype(np.uint8)


def _to_e5m2_in_software(source: TensorHandle, toward_zero: bool) -> np.ndarray:
    """Before sm_89 Triton adds half a unit to the bits and cuts them, so ties round away."""
    data = unpack(source)
    if source.dtype.scalar.is_bf16() and not toward_zero:
        size = ((source.data & 0x7FFF).clip(0x3800, 0x57E0) + 0x10 - 0x3800) >> 5
        return (size | source.data >> 15 << 7).astype(np.uint8)
    half = _truncate(data, tl.float16).astype(np.float16).view(np.uint16)
    half = np.where(np.isnan(data) & (data.itemsize > 2), 0x7FFF, half)
    return ((half + (0 if toward_zero else 0x80)) >> 8).astype(np.uint8)
