"""Reductions, scans, sorting and counting."""

import itertools

from ..case import Case
from ..values import (
    FLOATS,
    INF,
    INTEGERS,
    NAN,
    TYPES,
    arbitrary,
    edges,
    given,
    integers,
    uniform,
    whole,
)

SUMMATION = 4  # ulps: floats that round are added in another order
COMBINE = """
@triton.jit
def combine({}):
    {}
"""
SPECIAL_ROWS = [
    [-0.0, -0.0, -0.0, -0.0],
    [0.0, -0.0, 0.0, -0.0],
    [-0.0, 0.0, -0.0, 0.0],
    [INF, 1, 2, INF],
    [-INF, -INF, -INF, -INF],
    [INF, 1, -INF, 2],
    [2, -1, 2, -1],
    [-0.0, -0.0, -0.0, -1],
]
NAN_ROWS = [[NAN] * 4, [NAN, 1, 3, 2], [1, NAN, 3, 2], [1, 3, 2, NAN]]


def cases():
    for generate in (_built_in, _special_values, _custom, _scans, _sorting, _counting):
        yield from generate()


def _summable(dtype):
    """Integers that wrap, or floats whose sum does not depend on the order."""
    return arbitrary(dtype, 64) if dtype in INTEGERS else whole(dtype, -3, 4, 64)


def _rows(dtype, label, rows):
    return given(label, dtype, [n for row in rows for n in row]).shaped(len(rows), 4)


def _built_in():
    for dtype in TYPES:
        terms, tied = _summable(dtype), whole(dtype, -3, 3, 64)
        names = {"sum": terms, "max": arbitrary(dtype, 64), "min": arbitrary(dtype, 64)}
        if dtype in INTEGERS:
            names |= {"xor_sum": terms, "reduce_or": whole(dtype, 0, 9, 64)}
        for name, values in names.items():
            yield Case(f"tl.{name}(x, 0)", (values,))
            body = f"x.{name}(0), x.{name}(-1, keep_dims=True), x.{name}(None)"
            yield Case(body, (values.shaped(8, 8),))
            body = f"tl.{name}(x, 1), tl.{name}(x, None, keep_dims=True)"
            yield Case(body, (values.shaped(2, 4, 8),))
        for name in ["max", "min"]:
            yield Case(f"tl.arg{name}(x, 0)", (tied,))
            body = f"x.arg{name}(0), x.arg{name}(1, keep_dims=True)"
            yield Case(body, (tied.shaped(8, 8),))
            body = f"v, k = tl.{name}(x, 1, return_indices=True)\nv, k"
            yield Case(body, (tied.shaped(4, 16),))
        for target in ["int8", "int64", "float32"]:
            yield Case(f"tl.sum(x, dtype=tl.{target})", (whole(dtype, 0, 100),))
    distinct = (arbitrary("float32"),)
    yield Case("tl.argmax(x, 0, tie_break_left=False), tl.argmin(x, 0, False)", distinct)
    yield Case("tl.sum(x[:, None], 1), tl.max(x[None, :], 0), tl.argmax(x[:, None], 1)", distinct)
    yield Case("tl.sum(x > 0), tl.max(x > 0), tl.min(x > 0), tl.sum(x > 0) - 40", distinct)
    for dtype in FLOATS:
        for count in (32, 1024):
            yield Case("tl.sum(x)", (uniform(dtype, 0, 1, count),), ulps=SUMMATION)
        columns = uniform(dtype, 0, 1, 1024).shaped(256, 4)
        yield Case("tl.sum(x, 0)", (columns,), ulps=SUMMATION)
    for dtype in FLOATS[2:]:
        values = uniform(dtype, -3, 3)
        yield Case("tl.softmax(x)", (values,), ulps=8)
        body = "x.softmax(dim=0), tl.softmax(x, dim=1, keep_dims=True)"
        yield Case(body, (values.shaped(4, 8),), ulps=8)


def _special_values():
    for dtype in FLOATS:
        special, nans = _rows(dtype, "special", SPECIAL_ROWS), _rows(dtype, "nans", NAN_ROWS)
        for name, rows in itertools.product(["sum", "max", "min", "cumsum"], [special, nans]):
            yield Case(f"tl.{name}(x, 1)", (rows,))
        for name in ["argmax", "argmin"]:
            yield Case(f"tl.{name}(x, 1)", (special,))
            # No comparison with NaN holds, so the winner is whichever the threads met last.
            yield Case(f"tl.{name}(x, 1)", (nans,), defined=False)
        yield Case("v, k = tl.max(x, 1, return_indices=True)\nv, k", (special,))
        yield Case("tl.max(x), tl.min(x)", (edges(dtype),))
    yield Case("tl.sum(x), tl.cumsum(x, 0)", (given("large", "float16", [4096] * 32),))


def _custom():
    commutative = {
        "p + q": TYPES,
        "tl.maximum(p, q).to(p.dtype)": TYPES,
        "p * q": ["int8", "int32", "uint64"],
        "p & q": ["int1", "uint16", "int32"],
        "tl.where(p < q, p, q)": ["int16", "float32", "bfloat16"],
        "p if p > q else q": ["int32", "float32"],
        "max(p, q)": ["int32", "float32"],
    }
    for expression, dtypes in commutative.items():
        helpers = COMBINE.format("p, q", f"return {expression}")
        for dtype in dtypes:
            values = (_summable(dtype).shaped(4, 8),)
            note = f"# {expression}\n"
            body = "tl.reduce(x, 0, combine), x.reduce(1, combine, keep_dims=True)"
            yield Case(f"{note}{body}, tl.reduce(x, None, combine)", values, helpers=helpers)
            body = "tl.associative_scan(x, 0, combine), x.associative_scan(1, combine, True)"
            yield Case(note + body, values, helpers=helpers)
    helpers = COMBINE.format("p, q", "return tl.maximum(p, q, propagate_nan=tl.PropagateNan.ALL)")
    yield Case("tl.reduce(x, 1, combine)", (_rows("float32", "nans", NAN_ROWS),), helpers=helpers)
    helpers = COMBINE.format("p, q", "if p > q:\n        q = p\n    return q")
    yield Case("tl.reduce(x, 0, combine)  # if", (arbitrary("int32"),), helpers=helpers)
    helpers = COMBINE.format("p, m, q, n", "return tl.minimum(p, q), m + n")
    for axis in (0, 1, None):
        inputs = arbitrary("float32").shaped(4, 8), arbitrary("int16").shaped(4, 8)
        yield Case(f"v, k = tl.reduce((x, y), {axis}, combine)\nv, k", inputs, helpers=helpers)
    # A recurrence, whose two sides cannot be swapped.
    helpers = COMBINE.format("p, m, q, n", "return p * q, m * q + n")
    for dtype, axis, reverse in itertools.product(["int32", "float32"], (0, 1), (False, True)):
        inputs = whole(dtype, 1, 2).shaped(4, 8), whole(dtype, 1, 5, seed="y").shaped(4, 8)
        body = f"v, k = tl.associative_scan((x, y), {axis}, combine, reverse={reverse})\nv, k"
        yield Case(body, inputs, helpers=helpers)
    for side, reverse in itertools.product("pq", (False, True)):
        body = f"tl.associative_scan(x, 0, combine, reverse={reverse})  # {side}"
        helpers = COMBINE.format("p, q", f"return {side}")
        yield Case(body, (arbitrary("int32"),), helpers=helpers)


def _scans():
    for dtype in TYPES:
        factors = arbitrary(dtype) if dtype in INTEGERS else whole(dtype, -2, 2)
        for name, values in [("cumsum", _summable(dtype)), ("cumprod", factors)]:
            yield Case(f"tl.{name}(x)", (values,))
            yield Case(f"tl.{name}(x, 0, reverse=True)", (values,))
            yield Case(f"x.{name}(0), x.{name}(-1, reverse=True)", (values.shaped(4, 8),))
        yield Case("tl.cumsum(x, 0, dtype=tl.int16)", (whole(dtype, 0, 100),))
    for dtype in FLOATS:
        yield Case("tl.cumsum(x, 0)", (uniform(dtype, 0, 1, 256),), ulps=SUMMATION)
        yield Case("tl.cumprod(x, 0)", (uniform(dtype, 0.8, 1.2, 8),), ulps=SUMMATION)


def _sorting():
    for dtype in TYPES[1:]:
        values = arbitrary(dtype)
        yield Case("tl.sort(x)", (values.shaped(8),))
        yield Case("tl.sort(x, dim=1, descending=True)", (values.shaped(4, 4),))
        yield Case("tl.topk(x, 2)", (values.shaped(2, 8),))
        yield Case("tl.flip(x, 0), x.flip(1)", (edges(dtype).shaped(4, 8),))
    for dtype in ["int32", "float16", "float32"]:
        yield Case("tl.sort(x)", (edges(dtype).shaped(16),))
        yield Case("tl.topk(x, 4)", (edges(dtype).shaped(16),))
        bitonic = given("bitonic", dtype, [1, 4, 6, 9, 8, 5, 3, -2])
        yield Case("tl.bitonic_merge(x), tl.bitonic_merge(x, descending=True)", (bitonic,))


def _counting():
    for count, bins in [(32, 8), (128, 32), (512, 64), (16, 2)]:
        for low, high in [(0, bins - 1), (0, bins), (0, 3 * bins), (-bins, bins - 1), (-999, 999)]:
            values = (whole("int32", low, high, count),)
            yield Case(f"tl.histogram(x, {bins})", values)
            yield Case(f"x.histogram({bins}, mask=i % 3 == 0)", values)
    for dtype in TYPES:
        indices = given("indices", "int32", integers("y", 64, 0, 3))
        table = edges(dtype)
        yield Case("tl.gather(x, y, 0)", (table.shaped(4), indices.shaped(16)))
        inputs = table.shaped(4, 4), indices.shaped(8, 4), indices.shaped(4, 2)
        yield Case("x.gather(y, 0), x.gather(z, -1)", inputs)
    for dtype in ["int8", "uint8", "int64", "uint32"]:
        yield Case("tl.gather(x, y, 0)", (edges("float32"), whole(dtype, 0, 31)))
