"""The numbers that torch draws on a GPU: Philox 4x32-10, laid out as its CUDA kernels lay it out.

Each thread has a stream of its own, and takes 128 bits from it in each round. The threads of a
round fill consecutive elements, so the values of a large tensor depend on the card's size.
"""

import math
from collections.abc import Callable

import numpy as np

Words = list[np.ndarray]  # four arrays of 32 random bits, in uint64
Transform = Callable[[Words], list[np.ndarray]]
_THREADS_PER_BLOCK = 256
_LOW = np.uint64(0xFFFFFFFF)


def draw(
    out: np.ndarray, transform: Transform, seed: int, offset: int, resident_threads: int
) -> int:
    """Fill the flat array `out`, and return the generator's new offset."""
    blocks = min(-(-out.size // _THREADS_PER_BLOCK), resident_threads // _THREADS_PER_BLOCK)
    threads, filled = np.arange(blocks * _THREADS_PER_BLOCK, dtype=np.uint64), 0
    while filled < out.size:
        values = np.concatenate(transform(_philox(seed, offset // 4, threads)))
        out[filled : filled + values.size] = values[: out.size - filled]
        filled, offset = filled + values.size, offset + 4
    return offset


def _philox(seed: int, counter: int, threads: np.ndarray) -> Words:
    a, b = (np.full_like(threads, half) for half in (counter & 0xFFFFFFFF, counter >> 32))
    c, d = threads, np.zeros_like(threads)
    for step in range(10):
        low_key = (seed + step * 0x9E3779B9) & 0xFFFFFFFF
        high_key = ((seed >> 32) + step * 0xBB67AE85) & 0xFFFFFFFF
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, c = (second >> 32) ^ b ^ low_key, (first >> 32) ^ d ^ high_key
        b, d = second & _LOW, first & _LOW
    return [a, b, c, d]


def uniform(words: Words, *, double: bool) -> list[np.ndarray]:
    """In (0, 1]."""
    if double:
        return [((x ^ (y << 21)) + 0.5) * 2.0**-53 for x, y in (words[:2], words[2:])]
    return [(word.astype(np.float32) + 0.5) * 2.0**-32 for word in words]


def normal(words: Words, *, double: bool) -> list[np.ndarray]:
    """By the Box-Muller transform."""
    values = uniform(words, double=double)
    return [
        np.sqrt(-2 * np.log(radius)) * wave(2 * math.pi * angle)
        for radius, angle in zip(values[::2], values[1::2], strict=True)
        for wave in (np.sin, np.cos)
    ]


def integers(words: Words, low: int, high: int) -> list[np.ndarray]:
    if high - low >= 1 << 28:
        words = [x << 32 | y for x, y in (words[:2], words[2:])]
    return [(word % (high - low)).astype(np.int64) + low for word in words]
