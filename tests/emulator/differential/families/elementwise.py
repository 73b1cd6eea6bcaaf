"""Operators and mathematical functions, within one type and between types."""

import itertools

from ..case import Case
from ..values import (
    FLOATS,
    INTEGERS,
    SIGNED,
    TYPES,
    UNSIGNED,
    edges,
    limits,
    pairs,
    uniform,
    whole,
    width,
)

COMPARISONS = ["x < y", "x <= y", "x > y", "x >= y", "x == y", "x != y"]
EXTREMES = ["tl.minimum(x, y)", "tl.maximum(x, y)"]
NAN_RULES = ["", ", propagate_nan=tl.PropagateNan.ALL"]
DIVISION = 2  # ulps: `/` on float32 is an approximate instruction
FUNCTION = 4  # ulps: exp, log, sin and the like
DOMAINS = {
    "exp": [(-2, 2), (-80, 80), (-110, -85)],
    "exp2": [(-2, 2), (-120, 120), (-152, -124)],
    "log": [(0, 2), (1, 1e9)],
    "log2": [(0, 2), (1, 1e9)],
    "sin": [(-4, 4), (-1e4, 1e4)],
    "cos": [(-4, 4), (-1e4, 1e4)],
    "sqrt": [(0, 100)],
    "rsqrt": [(0, 100)],
    "erf": [(-4, 4)],
    "sigmoid": [(-20, 20), (-100, -80)],
}


def cases():
    for generate in (_any_type, _integers, _floats, _functions, _mixed, _literals, _arguments):
        yield from generate()


def _any_type():
    for dtype in TYPES:
        for body in ["x + y", "x - y", "x * y", *COMPARISONS, *EXTREMES]:
            yield Case(body, pairs(dtype))
        yield Case("tl.add(x, y), tl.sub(x, y), tl.mul(x, y)", (edges(dtype), edges(dtype, "y")))
        yield Case("tl.where(z, x, y)", (edges(dtype), edges(dtype, "y"), edges("int1")))
        for body in ["-x", "tl.abs(x)", "tl.where(x, 1, 2)"]:
            yield Case(body, (edges(dtype),))


def _integers():
    for dtype in INTEGERS:
        counts = whole(dtype, 0, width(dtype) - 1, seed="y")
        for body in ["x & y", "x | y", "x ^ y"]:
            yield Case(body, pairs(dtype))
        for body in ["x // y", "x % y"]:
            yield Case(body, pairs(dtype, dividing=True))
        yield Case("x / y", (edges(dtype), edges(dtype, "y")), ulps=DIVISION)
        for body in ["x << y", "x >> y"]:
            yield Case(body, (edges(dtype), counts))
        yield Case("~x", (edges(dtype),))
        if dtype != "int1":
            yield Case("tl.cdiv(x, y), x.cdiv(4)", (edges(dtype), whole(dtype, 1, 9, seed="y")))
            yield Case("x // 4, x % 4, x // 7, x % 7", (edges(dtype),))
            yield Case("1 << x, 100 >> x, 5 & x, 5 | x, 5 ^ x", (counts,))
            yield Case("100 // x, 100 % x, 100 - x", (whole(dtype, 1, 120),))
        if width(dtype) >= 32:
            yield Case("tl.umulhi(x, y)", pairs(dtype))
    for dtype in SIGNED:
        yield Case("x // -3, x % -3", (edges(dtype),))
    masks = edges("int1"), edges("int1", "y"), edges("int1", "z")
    for body in [
        "x.logical_and(y), x.logical_or(y)",
        "x and y, x or y, not x",
        "x and y or not z",
        "x + y + z",
        "(x + y).to(tl.int32), (x - y).to(tl.float32)",
        "(x + y) > z, (x + y) == z, ~(x + y)",
        "tl.where(x + y, 1.0, 2.0)",
        "tl.sum(x + y), tl.sum(x * y), tl.sum(-x)",
        "x * 2.0 - 1, 1 - x",
        "tl.load(x_ptr + i, mask=(i < 20) + (i > 10), other=0)",
    ]:
        yield Case(body, masks)


def _floats():
    for dtype in FLOATS:
        three = tuple(edges(dtype, seed) for seed in "xyz")
        yield Case("x / y", pairs(dtype), ulps=DIVISION * (dtype != "float64"))
        yield Case("x % y", pairs(dtype))
        yield Case("x % y", (uniform(dtype, -50, 50), uniform(dtype, -3, 3, seed="y")))
        yield Case(f"tl.minimum(x, y{NAN_RULES[1]})", pairs(dtype))
        yield Case(f"tl.maximum(x, y{NAN_RULES[1]})", pairs(dtype))
        yield Case("tl.maximum(x, 0.0), tl.minimum(x, 0), tl.maximum(0, x)", three[:1])
        yield Case("tl.fma(x, y, z)", three)
        yield Case("tl.fma(x, y, x)", pairs(dtype))
        yield Case("tl.fma(x, y, -z)", (*three[:2], three[0]))
        yield Case("tl.fma(x, y, -(x * y))", tuple(uniform(dtype, 1, 2, seed=s) for s in "xy"))
        # The compiler may fuse a product and a sum, which then round once and not twice.
        yield Case("x * y + z", tuple(uniform(dtype, 1, 2, seed=s) for s in "xyz"), ulps=1)
        yield Case("(x + y) - x, (x * y) * z", three)
        for rule in NAN_RULES:
            for bounds in ["-1.0, 2.0", "0.0, 1.0", "-2.0, 2.0", "-float('inf'), 0"]:
                yield Case(f"tl.clamp(x, {bounds}{rule})", three[:1])
            low, high = uniform(dtype, -3, 0, seed="y"), uniform(dtype, 0, 3, seed="z")
            yield Case(f"tl.clamp(x, y, z{rule})", (three[0], low, high))
            yield Case(f"tl.clamp(x, -y, y{rule})", (three[0], high))
    for dtype in ["float32", "float64"]:
        yield Case("tl.fdiv(x, y)", pairs(dtype), ulps=DIVISION * (dtype == "float32"))
        for body in ["tl.floor(x)", "tl.ceil(x)", "x.floor(), x.ceil(), x.abs()"]:
            yield Case(body, (edges(dtype),))
    yield Case("tl.fdiv(x, y, ieee_rounding=True)", pairs("float32"), ulps=DIVISION)
    yield Case("tl.div_rn(x, y)", pairs("float32"))
    yield Case("tl.sqrt_rn(x), x.sqrt_rn(), tl.math.sqrt_rn(tl.abs(x))", (edges("float32"),))


def _functions():
    for dtype, (name, domains) in itertools.product(["float32", "float64"], DOMAINS.items()):
        yield Case(f"tl.{name}(x)", (edges(dtype),), ulps=FUNCTION)
        for low, high in domains:
            yield Case(f"x.{name}()", (uniform(dtype, low, high),), ulps=FUNCTION)


def _mixed():
    """Every ordered pair of types, in a sum, a comparison and one more operation."""
    others = itertools.cycle(["x * y", "x - y", *EXTREMES, "tl.where(i % 2 == 0, x, y)"])
    bitwise = itertools.cycle(["x & y", "x | y", "x ^ y"])
    comparisons = itertools.cycle(COMPARISONS)
    for left, right in itertools.permutations(TYPES, 2):
        inputs = edges(left), edges(right, "y")
        yield Case(f"x + y, {next(comparisons)}", inputs)
        yield Case(next(others), inputs)
        if left in INTEGERS and right in INTEGERS:
            counts = whole(right, 0, 7, seed="y")
            yield Case(f"{next(bitwise)}, x >> z, x << z", (*inputs, counts))
            if (left in SIGNED) == (right in SIGNED):
                yield Case("x // y, x % y", (inputs[0], whole(right, 1, 100, seed="y")))
        elif left in FLOATS:
            yield Case("x / y", (inputs[0], whole(right, 1, 100, seed="y")), ulps=DIVISION)


def _literals():
    """A literal takes the tensor's type, unless it is of a higher kind."""
    literals = [True, 0, 3, -3, 257, 2049, 2**31, 2**40 + 1, 0.1, -0.0, 1e5, 1e-40, 1e300]
    for dtype, literal in itertools.product(TYPES, literals):
        if dtype in SIGNED + UNSIGNED and isinstance(literal, int):
            low, high = limits(dtype)
            if not low <= literal <= high:
                continue
        yield Case(f"x + {literal}, {literal} * x, x < {literal}", (edges(dtype),))
    for dtype in FLOATS:
        yield Case("x / 3, 1 / x, x / 0.7", (uniform(dtype, 1, 9),), ulps=DIVISION)
        yield Case("x % 2, 7.5 % x", (uniform(dtype, -9, 9),))
        yield Case("tl.where(x > 0, x, float('-inf')), x + float('nan')", (edges(dtype),))
        yield Case("tl.where(x > 0, x, 0), tl.where(x > 0, 0.1, x), x == 0.1", (edges(dtype),))


def _arguments():
    """An argument has a type of its own, by its size, except that 1 becomes a literal."""
    scalars = [True, 1, 5, -7, 2**31, -(2**40), 2**63, 0.1, -0.0, 1e-42]
    for dtype, scalar in itertools.product(TYPES, scalars):
        yield Case("x + a, a * x, x >= a", (edges(dtype),), (scalar,))
