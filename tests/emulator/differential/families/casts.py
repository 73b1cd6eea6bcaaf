"""Conversions: asked for, implied by a store or a load, and of constants."""

import functools
import itertools
import math

from ..case import Case
from ..values import (
    FLOATS,
    INTEGERS,
    TYPES,
    any_numbers,
    edge_numbers,
    edges,
    given,
    integers,
    limits,
    reals,
    uniform,
    whole,
    width,
)

PRECISIONS = [3, 4, 8, 11, 24, 53]  # significant bits of each float type


def cases():
    for generate in (_conversions, _float8, _on_hopper, _bitcasts, _implied, _constants):
        yield from generate()


@functools.cache
def ties(dtype):
    """Edge values, and numbers on and beside the midpoints of every narrower float: 128."""
    numbers = edge_numbers(dtype)
    if dtype in INTEGERS:
        low, high = limits(dtype)
        for bits, odd, nudge in itertools.product(PRECISIONS[2:], (1, 3), (-1, 0, 1)):
            for top in (bits + 1, width(dtype) - 2):
                if bits < top < width(dtype) - 1:
                    numbers.append(2**top + odd * 2 ** (top - bits) + nudge)
        numbers += [n for n in (65519, 65520, -65520, 256, 2**32) if low <= n <= high]
    else:
        for bits, odd in itertools.product(PRECISIONS[:5], (1, 3)):
            tie = 1 + odd * 2.0**-bits
            numbers += [tie, -tie, tie + 2**-10, tie + 2**-23, tie - 2**-23, tie + 2**-40]
        for exponent in (-9, -16, -24, -133, -149):  # each type's smallest number
            numbers += [math.ldexp(n, exponent) for n in (0.5, 0.75, 1.5, -2.5, -0.25)]
        numbers += [448, 464, 465, 57344, 61439, 61440, 65519, 65520, 3.4e38, 1e39]
    return given("ties", dtype, numbers + any_numbers(dtype, "x", 128 - len(numbers)))


def _fitting(source, target):
    """Floats that the integer type can hold once their fraction is dropped."""
    low, high = limits(target)
    low, high = max(low * 0.9, -6e4 if source == "float16" else -1e30), high * 0.9
    high = min(high, 6e4) if source == "float16" else high
    numbers = [0.0, -0.0, 0.5, -0.5, 0.99, 1.5, 2.5, 1e-40, *reals("x", 8, max(low, -9), 9)]
    return given(f"within-{target}", source, numbers + reals("y", 16, low, high))


def _conversions():
    for source, target in itertools.permutations(TYPES, 2):
        if source in FLOATS and target in INTEGERS[1:]:
            yield Case(f"x.to(tl.{target})", (_fitting(source, target),))
            # The language promises nothing out of range, but the instruction does.
            beyond = [*edge_numbers(source)[:9], -1.5, 200, -200, 300, 4e4, -4e4, 7e4]
            beyond += [sign * 2.0**e for e in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1)]
            yield Case(f"tl.cast(x, tl.{target})", (given("beyond", source, beyond),))
        else:
            yield Case(f"x.to(tl.{target})", (ties(source),))
    for source, target in itertools.permutations(FLOATS, 2):
        if width(source) > width(target):
            yield Case(f"x.cast(tl.{target}, fp_downcast_rounding='rtne')", (ties(source),))
            if source == "float32":
                yield Case(f"x.to(tl.{target}, fp_downcast_rounding='rtz')", (ties(source),))
            yield Case(f"x.to(tl.{target}).to(tl.{source})", (ties(source),))


def _float8():
    """An A100 converts these in software, and an H100 with an instruction that saturates."""
    every_byte = given("all", "uint8", range(256))
    for small, arch in [("float8e5", 80), ("float8e5", 90), ("float8e4nv", 90)]:
        for other in FLOATS[:3]:
            up = f"x.to(tl.{small}, bitcast=True).to(tl.{other})"
            yield Case(up, (every_byte,), arch=arch)
            yield Case(f"x.to(tl.{small})", (ties(other),), arch=arch)
            yield Case(f"x.to(tl.{small})", (uniform(other, -9, 9, 128),), arch=arch)
            if small == "float8e5" and other == "float32":
                body = f"x.to(tl.{small}, fp_downcast_rounding='rtz')"
                yield Case(body, (ties(other),), arch=arch)
        stored = whole(small, -4, 4)
        yield Case(
            "x.to(tl.float32), tl.abs(x), tl.where(i < 9, x, tl.abs(x))", (stored,), arch=arch
        )
        yield Case("x + y", (stored, edges("float32")), arch=arch)
        yield Case("tl.store(x_ptr + i, y)\npass", (stored, uniform("float32", -9, 9)), arch=arch)
        yield Case("tl.load(x_ptr + i, mask=i < 9, other=2.0)", (stored,), arch=arch)


def _on_hopper():
    """Where sm_90 has an instruction of its own."""
    for dtype, rule, low in itertools.product(FLOATS[:3], ("NONE", "ALL"), (-2.0, -1.0)):
        body = f"tl.clamp(x, {low}, 2.0, propagate_nan=tl.PropagateNan.{rule})"
        yield Case(body, (edges(dtype),), arch=90)
    for dtype in [*INTEGERS[1:], "float64"]:
        yield Case("x.to(tl.bfloat16)", (ties(dtype),), arch=90)
    halves = edges("bfloat16"), edges("bfloat16", "y")
    yield Case("x + y, x - y, x * y, x < y, x.to(tl.float16), x.to(tl.int32)", halves, arch=90)
    yield Case("tl.atomic_add(x_ptr + i, y)", halves, arch=90)


def _bitcasts():
    for source, target in itertools.permutations([*TYPES, "float8e5"], 2):
        if width(source) == width(target):
            values = whole(source, -4, 4) if source not in INTEGERS else edges(source)
            yield Case(f"x.to(tl.{target}, bitcast=True)", (values,))
    numbers = integers("x", 32, 0, 2**32 - 1)
    body = "(x >> 9 | 0x3F800000).to(tl.float32, bitcast=True) - 1"
    yield Case(body, (given("bits", "uint32", numbers),))
    yield Case("a.to(tl.int32, bitcast=True), b.to(tl.float32, bitcast=True)", (), (0.1, 2**30))


def _implied():
    for source, target in itertools.permutations(TYPES, 2):
        if source in FLOATS and target in INTEGERS:
            values = _fitting(source, "int8" if target == "int1" else target)
        else:
            values = edges(source)
        yield Case("tl.store(x_ptr + i, y)\npass", (whole(target, 1, 1), values))
    for dtype in TYPES:
        others = ["0", "-1", "2.7", "True"] + ["float('-inf')", "1e-3", "-1e9"] * (dtype in FLOATS)
        loads = [f"tl.load(x_ptr + i, mask=i < 9, other={other})" for other in others]
        yield Case(", ".join(loads), (whole(dtype, 0, 9, 16),))


def _constants():
    for dtype in FLOATS:
        yield Case("x + 1e-7, x * 1.2345e-5, x * 0.0012345", (whole(dtype, 0, 3),))
        yield Case(f"tl.full([2], {1 + 2**-11 + 2**-30}, tl.{dtype})")
    for dtype in TYPES:
        if dtype in FLOATS:
            literals = ["0.1", "-0.0", "1e-6", "7e4", "1e-40", "float('nan')", "3", "1.00390625"]
        else:
            literals = sorted({1, *limits(dtype)})
        yield Case(", ".join(f"tl.full([2], {n}, tl.{dtype})" for n in literals))
        yield Case(f"tl.zeros([2, 4], tl.{dtype}), tl.zeros_like(x)", (edges(dtype),))
        yield Case(f"tl.full([4], a, tl.{dtype}), b.to(tl.{dtype})", (), (2.7, 300))
        yield Case(f"tl.cast(2.7, tl.{dtype}), tl.cast(-3, tl.{dtype}), tl.full([], 1, tl.{dtype})")
