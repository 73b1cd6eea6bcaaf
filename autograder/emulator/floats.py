"""Floating-point operations on arrays, where a GPU's differ from NumPy's."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

SMALLEST_NORMAL = np.finfo(np.float32).tiny
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}  # by size in bytes
_LOG2_E = np.float32(np.log2(np.e))


def bits(values: np.ndarray) -> np.ndarray:
    return values.view(_UNSIGNED[values.itemsize])


@functools.cache
def from_libm(name: str, arguments: int = 1) -> Callable[..., np.ndarray]:
    """A float64 function of the C library's, for the few that NumPy lacks."""
    signature = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + arguments))
    return np.vectorize(signature((name, ctypes.CDLL("libm.so.6"))), otypes=[np.float64])


def flush(values: np.ndarray) -> np.ndarray:
    """Most float32 functions take a subnormal number for zero, and give zero in place of one."""
    if values.dtype != np.float32:
        return values
    subnormal = np.abs(values) < SMALLEST_NORMAL
    return np.where(subnormal, np.copysign(0, values), values) if subnormal.any() else values


def round_to(values: np.ndarray, digits: int, least: int, rounding: Any = np.rint) -> np.ndarray:
    """Keep so many binary digits, and none that is worth less than 2**least."""
    place = np.maximum(np.frexp(values)[1] - digits, least)
    return np.ldexp(rounding(np.ldexp(values, -place)), place)


def exp(x: np.ndarray) -> np.ndarray:
    """For float32 a power of two, whose rounded exponent costs a large result several digits."""
    return np.exp2(x * _LOG2_E) if x.dtype == np.float32 else np.exp(x)


def exp2(x: np.ndarray) -> np.ndarray:
    return flush(np.exp2(x))


def maximum(x: np.ndarray, y: np.ndarray, choose: Any = np.fmax) -> np.ndarray:
    """By default a NaN is ignored. +0 is greater than -0, where NumPy takes either."""
    result = choose(x, y)
    np.bitwise_and(bits(x), bits(y), out=bits(result), where=x == y)
    return result


def minimum(x: np.ndarray, y: np.ndarray, choose: Any = np.fmin) -> np.ndarray:
    result = choose(x, y)
    np.bitwise_or(bits(x), bits(y), out=bits(result), where=x == y)
    return result


def fma(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """x * y + z, as a float64 that rounds to the operands' type as the exact result would."""
    if x.dtype == np.float64:
        return from_libm("fma", 3)(x, y, z)
    product = x.astype(np.float64) * y  # exact
    total = product + z
    part = total - product
    lost = (product - (total - part)) + (z - part)
    # An inexact total is moved to its odd neighbour, which is never a tie of a narrower type.
    even = (np.abs(lost) > 0) & (bits(total) & 1 == 0)
    return np.where(even, np.nextafter(total, np.copysign(np.inf, lost)), total)


def remainder(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`%` is not C's exact fmod: it subtracts a multiple that a rounded division gives."""
    return np.where(np.isinf(y), x, fma(-np.trunc(x / y), y, x))
