"""Control flow and scalars, where Python's rules are not the compiler's."""

import itertools

from ..case import Case
from ..values import TYPES, edges, given, whole

LOOPS = [
    "range(-3, 4)",
    "range(a, -9, -2)",
    "tl.range(-5, a, 3)",
    "tl.range(0, b, num_stages=2)",
    "tl.static_range(-3, 4)",
    "tl.static_range(5, -4, -3)",
]
STEPS = [
    "k // 2 + k % 3",
    "tl.where(k * 900000000 > 0, 1, 2)",
    "tl.sum(x + k)",
    "~k + -k + (k << 28) + (k >> 1)",
    "min(k, 2) + max(k, -1, 0)",
    "tl.where(k * 0.1 == 0.3, 1, 0) + tl.cast(k * 0.7, tl.int32)",
    "(k > 0) + (k > 1)",
    "1 if k else 5",
    "tl.cdiv(k, 2)",
]
SCALARS = [
    "a // b, a % b, -a // 2, -a % 2",
    "a + b, a - b, a * b",
    "a * 65536 * 65536, tl.cast(a, tl.int64) * 65536 * 65536",
    "a < b, a == b, a > 0 and b > 0, a > 0 or b > 0, not (a > 0)",
    "min(a, b), max(a, b), max(a, b, 4), min(a, 2.5)",
    "a if a > b else a * 2, 1 if a > b else 2, 0.5 if a else 1.5",
    "(3 if a > b else -7) // 2, (2**30 if a > b else 2**29) * 4",
    "tl.cdiv(a, b), tl.maximum(a, b), tl.abs(a), tl.where(a > b, a, b)",
    "a & b, a | b, a ^ b, ~a, a >> 1, a << 3",
    "p, q = a, b\np, q = q, p\np // 2, q % 2",
]
FLOAT_SCALARS = [
    "a, a * 3.0, a + 1e-8, a == 0.1, a > 0.1",
    "a * a, a - 1, -a, tl.abs(a), a.to(tl.float64), a.to(tl.float16)",
    "min(a, 1.0), max(a, 1.0), min(1.0, a), max(1.0, a)",
    "t = 0\nif a:\n    t = 1\nt, 1 if a else 2",
]
PROGRAMS = [
    "t = 2147483647\nt + 1, t * 2, -t - 2",
    "t = -7\nt // 2, t % 2, -7 // 2, -7 % 2, 7 / 2",
    "t: tl.constexpr = -7\nt // 2, t % 2, x + t, t * 2**30",
    "t: int = -7\nt // 2, x + t",
    "t: tl.float32 = 0.1\nt * 3 == 0.3, y * t",
    "p, q = -7, 2\np // q, x + p",
    "m, n = x[:, None].shape\n-m // 5, x + n",
    "(x.shape[0] * x).to(tl.int32), (x.numel > x).to(tl.int32), tl.sum(x.shape[0] - x)",
    "0 < a < 9, 0 < x <= a, 1 < 2 < a, a < 9 < 3",
    "t: tl.constexpr\nt = -7\nt // 2",
    "t = 1 if a > 0 else 2\nt = t if x.shape[0] > 9 else -t\nt, (2 if True else 3) * x",
    "t = (-7, 2)\nt[0] // t[1], x + t[0]",
    "t = 3\nx + t, x + 3, y * t",
    "t = 0.1\ny * t, y * 0.1, t + 0.2 == 0.3, 0.1 + 0.2 == 0.3",
    "t = 2**31\nu = 2**32\nv = 2**63\nt, u, v, t + t, t > -a",
    "t = 1e-50\nu = 1e50\nt, u, t * y",
    "t = True\nt + t, t & False, ~t, not t",
    "t = 5\nt += 2**31 - 1\nt //= 2\nt",
    "t = x.shape[0]\nx + t, x + x.shape[0], -t // 5, -x.shape[0] // 5, x.numel",
    "t = x\nt += 1\nt *= 3\nt, x",
    "t = float('inf')\n-t, t - t, y + t, y + float('inf')",
    "int(2.7), float(3), len(x.shape), 2**10, min(3, 4), max(2.5, 1)",
    "t = min(3, 4)\nx + t, x + max(3, 4)",
    "min(x, 3), max(y, 0.5), max(x, y)",
    "True and a > 0, a > 0 and False, a < 0 or True, False or a < 0",
    "x > 0 and y > 0, x > 0 or a < 0, a > 0 and x > 0, not x > 0",
    "t = [x * k for k in (1, 2, 3)]\nt[0] + t[1], t[2]",
    "t = tl.tuple([x, y])\nt[0], t[1], len(t)",
    "t = tl.constexpr(3)\nx + t",
    "x + tl.constexpr(3), x if x.dtype == tl.int8 else y, y if a is None else x",
    "isinstance(x, tl.tensor), isinstance(a, tl.tensor), x.dtype.is_int()",
    "assert a > 0\nassert a < 0, 'checked only when debugging'\nx",
    "t = 0\nfor k in range(a):\n    for m in range(k):\n        t += k * m\nt",
    "t = 0\nfor k in range(a):\n    a -= 1\n    t += 1\nt, a",
    "t = 0\nfor k in range(4):\n    k += 2\n    t += k\nt",
    "t = 0\nfor k in range(a, 0):\n    t += 1\nt",
    "t = 0\nfor k in range(a, 0, -a // 2):\n    t += 1\nt",
    "t = 0\nfor k in range(0, 20, a):\n    t += k\nt",
    "t = 0.0\nfor k in range(a):\n    t += k.to(tl.float32) * 0.5\nt",
    "t = 0.0\nfor k in range(30):\n    t += 0.1\nt",
    "t = 1\nfor k in range(40):\n    t *= 3\nt",
    "t = y.to(tl.float32)\nfor k in range(3):\n    t = (y * (k / 4)).to(tl.float32)\nt",
    "t = tl.cast(0, tl.int64)\nfor k in range(2**33, 2**33 + 3):\n    t += k * 3\nt",
    "t = tl.cast(0, tl.int64)\nfor k in range(a.to(tl.int64)):\n    t += k * 2**30\nt",
    "t = tl.cast(0, tl.int64)\nfor k in range(a):\n    t += k * 2**30\nt",
    "t = 0\nfor k in range(a.to(tl.uint32)):\n    t += (k - 2 > 9).to(tl.int32)\nt",
    "t = 0\nfor k in tl.range(a, loop_unroll_factor=2, flatten=True):\n    t += k\nt",
    "t = 0\nfor k in range(tl.sum((x > 0).to(tl.int32))):\n    t += k\nt",
    "t = 0\nfor k in range(tl.program_id(0), a, tl.num_programs(0)):\n    t += k\nt",
    "t = 0\nwhile a > 0:\n    a -= 2\n    t += 1\nt, a",
    "t = 0\nwhile tl.condition(t < a, disable_licm=True):\n    t += 2\nt",
    "t = 1\nwhile t > 0:\n    t *= 2\nt",
    "t = 0\nwhile t < 9 and a != t:\n    t += 1\nt",
    "t = 0\nwhile tl.max(i) > 0:\n    i = i // 2\n    t += 1\nt",
    "t = 0\nwhile (a - t).to(tl.int1):\n    t += 1\nt",
    "if a > 9:\n    t = 1\nelif a > 3:\n    t = -3\nelse:\n    t = 5\nt // 2",
    "t = 0\nif tl.zeros([1], tl.int32) + a:\n    t = 1\nt",
    "t = 0\nif tl.zeros([1, 1], tl.int32) > a:\n    t = 1\nt",
    "t = 0\nif (a > 0) + (a > 1):\n    t = 1\nt",
    "t = 0\nif a & 2 or False:\n    t = 1\nt",
    "t = 0\nif a < 0 and tl.atomic_add(z_ptr, 1) > 0:\n    t = 1\nt",
    "if a > 0:\n    tl.store(x_ptr, 9)\n    return\ntl.store(x_ptr + 1, 9)\npass",
]
HELPERS = """
@triton.jit
def minus_seven():
    return -7

@triton.jit
def half(n):
    return n // 2

@triton.jit
def both(p, q=3, SCALE: tl.constexpr = 2):
    return p + q, p * SCALE

@triton.jit
def sign(n):
    if n < 0:
        return -1
    return 1

@triton.jit
def bump(n):
    n += 1
    return n // 2

@triton.jit
def apply(f, p):
    return f(p)

@triton.jit(noinline=True)
def apart(n):
    return n * 2

GLOBAL = tl.constexpr(-7)
"""
RECORDS = """
import collections

Pair = collections.namedtuple("Pair", ["left", "right"])

@tl.core._aggregate
class Scaled:
    tile: tl.tensor

    @triton.constexpr_function
    def __init__(self, tile):
        self.tile = tile

    @triton.jit
    def times(self, factor):
        return self.tile * factor
"""
ANNOTATED = {
    "tl.constexpr": [-7, 0.1],
    "tl.int64": [1, -7],
    "tl.uint32": [7],
    "tl.float16": [0.1],
    "tl.bfloat16": [0.1, 0.3],
    "tl.float32": [0.1],
    "tl.float64": [0.1],
    "int": [-7],
    "float": [0.1],
}
CALLS = [
    "minus_seven() // 2, x + minus_seven()",
    "half(-7), half(-a), half(x), half(GLOBAL)",
    "p, q = both(x)\nu, v = both(x, q=a, SCALE=3)\np, q, u, v",
    "sign(a), sign(-a) // 2, x * sign(a)",
    "bump(-8), bump(a)",
    "apply(half, x), apart(a)",
    "GLOBAL // 2, x + GLOBAL",
    "t = GLOBAL\nt // 2, x + t",
]


def cases():
    inputs = edges("int8"), edges("float16"), whole("int32", 0, 0)
    for loop, step in itertools.product(LOOPS, STEPS):
        body = f"t = tl.cast(0, tl.int64)\nfor k in {loop}:\n    t = t * 3 + ({step})\nt"
        yield Case(body, inputs[:1], (5, 4))
    integers = [(-7, 2), (7, -2), (1, 3), (2**31 - 1, 2), (-(2**33) - 1, 16), (0, 5)]
    for body, scalars in itertools.product(SCALARS, integers):
        yield Case(body, (), scalars)
    for body, scalar in itertools.product(FLOAT_SCALARS, [0.1, -0.0, float("nan"), 1e39, 1e-46]):
        yield Case(body, (), (scalar,))
    for scalar in (True, False):
        yield Case("t = 0\nif a:\n    t = 1\nt, a, a + a, not a, a + 1", (), (scalar,))
    yield Case("x if a is None else y", inputs, (None,))
    yield Case("x + a[0], y * a[1], a[0] // 2", inputs, ((-7, 0.1),))
    for body in PROGRAMS:
        yield Case(body, inputs, (5,))
    for body in CALLS:
        yield Case(body, inputs, (5,), helpers=HELPERS)
    yield Case("t = Pair(-7, x)\nt.left // 2, t.right + t.left", inputs, helpers=RECORDS)
    yield Case("Scaled(x).times(3)", inputs, helpers=RECORDS)
    for annotation, scalars in ANNOTATED.items():
        for scalar in scalars:
            yield Case("a, x + a, y * a", inputs, (scalar,), annotation)
    for dtype in TYPES:
        body = (
            "t = 0\nfor k in range(8):\n    t *= 2\n    if tl.load(x_ptr + k):\n        t += 1\nt"
        )
        yield Case(body, (edges(dtype),))
    for dtype in ["int8", "uint8", "int16", "int64", "uint64"]:
        body = """
            t = 0
            for k in range(tl.load(x_ptr), tl.load(x_ptr + 1), tl.load(x_ptr + 2)):
                t += (k * k * k > 100).to(tl.int32) + k.dtype.primitive_bitwidth
            t
        """
        yield Case(body, (given("bounds", dtype, [3, 30, 4, 0]),))
