"""The kernels' inputs. They come from a hash, so no library's version can change them."""

import functools
import hashlib
import math
from dataclasses import dataclass

import numpy as np
import torch

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = ["int1", *SIGNED, *UNSIGNED]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
TYPES = INTEGERS + FLOATS
TORCH = {name: getattr(torch, name) for name in TYPES[1:]} | {
    "int1": torch.bool,
    "float8e5": torch.float8_e5m2,
    "float8e4nv": torch.float8_e4m3fn,
}
INF, NAN = math.inf, math.nan


@dataclass(frozen=True, eq=False)
class Values:
    label: str
    tensor: torch.Tensor

    @property
    def dtype(self):
        return next(name for name, dtype in TORCH.items() if dtype == self.tensor.dtype)

    def shaped(self, *shape):
        """The first elements, in this shape."""
        tensor = self.tensor[: math.prod(shape)].reshape(shape)
        return Values(f"{self.label}:{'x'.join(map(str, shape))}", tensor)


def width(dtype):
    return 1 if dtype == "int1" else TORCH[dtype].itemsize * 8


def limits(dtype):
    bits = width(dtype)
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if dtype in SIGNED else (0, 2**bits - 1)


def given(label, dtype, numbers):
    if dtype in INTEGERS:
        array = np.array(numbers, dtype="bool" if dtype == "int1" else dtype)
        return Values(f"{dtype}:{label}", torch.from_numpy(array))
    with np.errstate(over="ignore"):
        array = np.array(numbers, dtype="float64" if dtype == "float64" else "float32")
    return Values(f"{dtype}:{label}", torch.from_numpy(array).to(TORCH[dtype]))


def integers(seed, count, low, high):
    """From low to high, both included."""
    words = np.frombuffer(hashlib.shake_128(seed.encode()).digest(8 * count), "<u8").tolist()
    return [low + word % (high - low + 1) for word in words]


def reals(seed, count, low, high):
    return [low + (high - low) * n / 2**53 for n in integers(seed, count, 0, 2**53)]


def edge_numbers(dtype):
    """Fourteen numbers at the corners of a type."""
    if dtype in INTEGERS:
        low, high = limits(dtype)
        near = [0, 1, -1, 2, -2, 3, 7, -7, 100, high, high - 1, high // 2 + 1, low, low + 1]
        return [(n - low) % (high - low + 1) + low for n in near]
    info = torch.finfo(TORCH[dtype])
    small = [info.tiny, info.tiny * info.eps, -info.tiny / 2]
    return [0.0, -0.0, 1.0, -1.0, INF, -INF, NAN, info.max, -info.max, *small, 2.5, 1 + info.eps]


def any_numbers(dtype, seed, count):
    if dtype in INTEGERS:
        return integers(seed, count, *limits(dtype))
    scales = integers(seed + "scale", count, -4, 6)
    return [x * 2.0**e for x, e in zip(reals(seed, count, -1, 1), scales, strict=True)]


@functools.cache
def edges(dtype, seed="x"):
    """The edge values and then arbitrary ones, 32 in all. Each seed starts somewhere else."""
    numbers = edge_numbers(dtype)
    start = "xyz".index(seed) * 3
    numbers = numbers[start:] + numbers[:start] + any_numbers(dtype, seed, 18)
    return given(f"edges-{seed}", dtype, numbers)


@functools.cache
def pairs(dtype, dividing=False):
    """Each edge value against each other, then arbitrary pairs: 256 in all."""
    corners = edge_numbers(dtype)
    both = [(x, y) for x in corners for y in corners]
    both += zip(any_numbers(dtype, "x", 60), any_numbers(dtype, "y", 60), strict=True)
    if dividing:  # a GPU has no defined answer for these two
        overflow = (limits(dtype)[0], -1)
        both = [(x, 1 if y == 0 or (x, y) == overflow else y) for x, y in both]
    left, right = zip(*both, strict=True)
    return given("left", dtype, left), given("divisors" if dividing else "right", dtype, right)


@functools.cache
def whole(dtype, low, high, count=32, seed="x"):
    """Whole numbers, cut to the type's range. Floats add them up exactly in any order."""
    if dtype in INTEGERS:
        least, most = limits(dtype)
        low, high = min(max(low, least), most), min(high, most)
    return given(f"{seed}{low}..{high}", dtype, integers(seed, count, low, high))


@functools.cache
def uniform(dtype, low, high, count=32, seed="x"):
    return given(f"{count}{seed}{low}~{high}", dtype, reals(seed, count, low, high))


@functools.cache
def arbitrary(dtype, count=32, seed="x"):
    return given(f"any-{seed}", dtype, any_numbers(dtype, seed, count))
