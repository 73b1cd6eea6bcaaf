"""Matrix products."""

import itertools

from ..case import Case
from ..values import FLOATS, INF, NAN, arbitrary, given, integers, uniform, whole

ACCUMULATION = 8  # ulps: tensor cores add in their own order, and truncate as they go
PRECISIONS = [
    "",
    ", input_precision='tf32'",
    ", input_precision='ieee'",
    ", input_precision='tf32x3'",
    ", allow_tf32=False",
    ", allow_tf32=True",
]


def cases():
    for generate in (_exact, _rounded, _scaled):
        yield from generate()


def _operands(dtype, m, k, n, batch=()):
    return (
        whole(dtype, -4, 4, 2048).shaped(*batch, m, k),
        whole(dtype, -4, 4, 2048, "y").shaped(*batch, k, n),
    )


def _exact():
    """Small whole numbers, whose products add up exactly."""
    for dtype in [*FLOATS, "int8", "float8e5"]:
        total = {"int8": "int32", "float64": "float64"}.get(dtype, "float32")
        start = whole(total, -99, 99, 256, "z").shaped(16, 16)
        yield Case("tl.dot(x, y)", _operands(dtype, 16, 32, 16))
        yield Case("tl.dot(x, y)", _operands(dtype, 4, 32, 8))
        yield Case("tl.dot(y.T, x.T)", _operands(dtype, 16, 32, 16))
        body = f"tl.dot(x, y, z, out_dtype=tl.{total})"
        yield Case(body, (*_operands(dtype, 16, 32, 16), start))
        yield Case("z + tl.dot(x, y)", (*_operands(dtype, 16, 32, 16), start))
        if dtype != "float64":
            yield Case("tl.dot(x, y)", _operands(dtype, 16, 32, 16, batch=(2,)))
    yield Case("tl.dot(x, y, out_dtype=tl.float16)", _operands("float16", 16, 16, 16))
    for dtype in ["float8e5", "float8e4nv"]:
        yield Case("tl.dot(x, y)", _operands(dtype, 16, 32, 16), arch=90)
    full = arbitrary("int8", 1024).shaped(16, 64), arbitrary("int8", 1024, "y").shaped(64, 16)
    yield Case("tl.dot(x, y)", full)
    # Against an identity, a product shows how its operands were rounded.
    identity = [int(row == column) for row in range(16) for column in range(16)]
    for option in PRECISIONS:
        inputs = arbitrary("float32", 256), given("identity", "float32", identity)
        inputs = tuple(values.shaped(16, 16) for values in inputs)
        ulps = ACCUMULATION * ("x3" in option)
        yield Case(f"tl.dot(x, y{option}), tl.dot(y, x{option})", inputs, ulps=ulps)
    for rows, columns, arch in [(1, 16, 80), (4, 8, 80), (64, 16, 80), (64, 16, 90)]:
        picks = [int(row == column) for row in range(16) for column in range(columns)]
        left = arbitrary("float32", 1024).shaped(rows, 16)
        right = given("identity", "float32", picks).shaped(16, columns)
        yield Case("tl.dot(x, y)", (left, right), arch=arch)
    for dtype, option in [*itertools.product(FLOATS, [""]), ("float32", PRECISIONS[2])]:
        numbers = [float(n) for n in integers("x", 256, 1, 4)]
        numbers[0], numbers[17], numbers[34], numbers[35] = INF, NAN, INF, -INF
        numbers[48:80] = [-0.0] * 16 + [6e4] + [0.0] * 15
        inputs = given("special", dtype, numbers).shaped(16, 16), _operands(dtype, 16, 16, 16)[1]
        yield Case(f"tl.dot(x, y{option})", inputs)


def _rounded():
    def positive(dtype):
        return tuple(uniform(dtype, 0, 1, 256, seed).shaped(16, 16) for seed in "xy")

    for dtype in FLOATS:
        yield Case("tl.dot(x, y)", positive(dtype), ulps=ACCUMULATION)
    for option in PRECISIONS[1:]:
        yield Case(f"tl.dot(x, y{option})", positive("float32"), ulps=ACCUMULATION)
    yield Case("tl.dot(x, y, out_dtype=tl.float16)", positive("float16"), ulps=1)
    yield Case("tl.dot(x, y, input_precision='bf16x6')", positive("float32"), ulps=ACCUMULATION)
    yield Case("tl.dot(x, y, input_precision='bf16x3')", positive("float32"), ulps=ACCUMULATION)


def _scaled():
    scales = whole("uint8", 125, 129, 64, "z").shaped(32, 2)
    packed = arbitrary("uint8", 1024).shaped(32, 32)
    right = whole("bfloat16", -4, 4, 1024, "y").shaped(64, 16)
    small = whole("float8e5", -4, 4, 2048).shaped(32, 64)
    for left, name in [(packed, "e2m1"), (small, "e5m2")]:
        yield Case(f"tl.dot_scaled(x, z, '{name}', y, None, 'bf16')", (left, right, scales))
    yield Case("tl.dot_scaled(y.T, None, 'bf16', x.T, z, 'e2m1')", (packed, right, scales))
    extremes = given("extremes", "uint8", [255, 255, 1, 1, 200, 200, 127, 255] * 8).shaped(32, 2)
    yield Case("tl.dot_scaled(x, z, 'e5m2', y, None, 'bf16')", (small, right, extremes))
    body = "tl.dot_scaled(x, z, 'e2m1', y.T, z, 'e5m2', tl.full([32, 32], 1, tl.float32))"
    yield Case(body, (packed, small, scales))
