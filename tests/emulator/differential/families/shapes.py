"""Operations that move elements, hints to the compiler, and random numbers."""

import itertools

from ..case import Case
from ..values import TYPES, arbitrary, edges, uniform, whole, width

NORMAL = 8  # ulps of 1: a logarithm, a root and a cosine
MOVES = [
    "tl.reshape(x, [8, 4]), x.reshape(2, 2, 8), tl.ravel(x), x.ravel()",
    "tl.trans(x), x.T, x.trans(1, 0), tl.permute(x.reshape(2, 4, 4), (2, 0, 1)), x.permute(1, 0)",
    "tl.expand_dims(x, 0), x.expand_dims((0, -1)), x[:, None, :]",
    "tl.broadcast_to(x[None], [2, 4, 8]), x[:, :, None].broadcast_to(4, 8, 2)",
    "tl.join(x, y), tl.interleave(x, y)",
    "p, q = tl.split(x.reshape(16, 2))\nu, v = y.reshape(4, 4, 2).split()\np, q, u, v",
]
HINTS = [
    "tl.multiple_of(i * 4, 4), tl.max_contiguous(i, 32), tl.max_constancy(i // 4, 4)",
    "tl.load(x_ptr + tl.max_contiguous(tl.multiple_of(i, 32), 32))",
    "tl.assume(a > 0)\nx + tl.multiple_of(a, 4)",
    "tl.static_assert(x.shape[0] == 32, 'shape')\ntl.debug_barrier()\nx",
    "tl.static_print('')\nx",
    "tl.device_assert(a > 0, 'positive')\nx",
    "tl.device_assert(a < 0, 'checked only when debugging')\nx",
    "if a < 0:\n    tl.device_print('never', x)\nx",
    "p, q = tl.broadcast(x[:, None], tl.arange(0, 2)[None, :])\np, q",
    "p, q = tl.broadcast(x, a)\np, q",
    "tl.join(a, a + 1), tl.interleave(a, a + 1), tl.join(x, a)",
    "p, q = tl.split(tl.arange(4, 6))\np, q",
    "tl.sum(x, 0, keep_dims=True).item(), tl.reshape(tl.max(x, 0, keep_dims=True), [])",
    "tl.expand_dims(a, 0), a[None], tl.broadcast_to(a, [4]), a + tl.zeros([1], tl.int32)",
    "tl.arange(5, 9), tl.arange(0, 1), tl.arange(2147483640, 2147483644) * 2",
    "x[:, None] + tl.arange(0, 4), tl.arange(0, 2)[:, None, None] * x[None, None, :]",
    "p, q = tl.swizzle2d(i // 4, i % 4, 8, 4, 3)\np, q",
    "p, q = tl.swizzle2d(a, a - 6, 10, 4, 4)\np, q",
    # These may reorder the elements, so only what they hold is compared.
    "v = tl.cat(x, x * 3, can_reorder=True)\ntl.sum(v), tl.xor_sum(v), tl.zeros_like(v)",
    "v = tl.view(x, [4, 8])\ntl.sum(v), tl.xor_sum(x.view(2, 16)), tl.zeros_like(v)",
    "v = tl.reshape(x, [4, 8], can_reorder=True)\ntl.sum(v), tl.zeros_like(v)",
]
NEWER = [  # than Triton 3.6
    "tl.squeeze(x[None, :], 0), tl.unsqueeze(x, 1)",
    "tl.to_tensor(3), tl.to_tensor(x)",
    "tl.cat(x, x * 3), tl.cat(x[:, None], x[:, None] * 3, dim=1)",
    "tl.topk(x, 4, descending=False)",
    "tl.topk(x, 1)",
    "tl.flip(x)",
    "tl.clamp(x, -5, a)",
    "tl.cumprod(x, 0, dtype=tl.int64)",
    "tl.expect_zero(x.to(tl.float32), x == 0)",
    "tl.fdiv(x.to(tl.float32), 4.0, approx=True)",
    "tl.atomic_load(x_ptr + i), tl.atomic_poll(x_ptr + 1, 1)",
    "tl.atomic_store(x_ptr + i, a, mask=i < 5)\npass",
]
MAPS = {
    "p * 2 + q": "return p * 2 + q",
    "branch": "if p > q:\n        return p - q\n    else:\n        return q // 3",
    "loop": "for k in range(q & 3):\n        p += k\n    return p",
    "float": "return p.to(tl.float32) * 0.5",
}
ASSEMBLY = [
    ("'add.s32 $0, $1, $2;', '=r,r,r', [x, y], tl.int32, True, 1", "int32"),
    ("'max.f32 $0, $1, $2;', '=r,r,r', [x, y], tl.float32, True, 1", "float32"),
    ("'and.b32 $0, $1, $2;', '=r,r,r', [x, y], tl.uint8, True, 4", "uint8"),
]


def cases():
    for dtype, body in itertools.product(TYPES, MOVES):
        yield Case(body, (edges(dtype).shaped(4, 8), edges(dtype, "y").shaped(4, 8)))
    for body in HINTS + NEWER:
        yield Case(body, (edges("int32"),), (8,))
    for arguments, dtype in ASSEMBLY:
        yield Case(f"tl.inline_asm_elementwise({arguments})", (edges(dtype), edges(dtype, "y")))
    yield from _maps()
    yield from _random()


def _maps():
    inputs = whole("int32", -50, 50), whole("int32", -50, 50, seed="y")
    for note, code in MAPS.items():
        helpers = f"@triton.jit\ndef f(p, q):\n    {code}\n"
        yield Case(f"tl.map_elementwise(f, x, y)  # {note}", inputs, helpers=helpers)
    helpers = "@triton.jit\ndef f(p, q):\n    return p + q, p < q\n"
    body = "u, v = tl.map_elementwise(f, x[:, None], tl.arange(0, 2)[None, :])\nu, v"
    yield Case(body, inputs, helpers=helpers)
    helpers = "@triton.jit\ndef f(p0, p1, q0, q1):\n    return p0 - q0, p1 - q1\n"
    inputs = whole("int32", -50, 50, 256), whole("int32", -50, 50, 256, seed="y")
    yield Case("tl.map_elementwise(f, x, y, pack=2)[0]", inputs, helpers=helpers)


def _random():
    for dtype, seed in itertools.product(["int32", "uint32", "int64"], [1, 42, -5, 2**40 + 3]):
        offsets = (edges(dtype).shaped(16),)
        yield Case("tl.randint(a, x)", offsets, (seed,))
        yield Case("tl.rand(a, x)", offsets, (seed,))
        yield Case("tl.randn(a, x)", offsets, (seed,), ulps=NORMAL, scale=1)
    offsets = (arbitrary("int32", 16),)
    for name, ulps in [("randint4x", 0), ("rand4x", 0), ("randn4x", NORMAL)]:
        for arguments in ["a, x", "7, x, n_rounds=7"]:
            body = f"p, q, u, v = tl.{name}({arguments})\np, q, u, v"
            yield Case(body, offsets, (99,), ulps=ulps, scale=1)
    yield Case("tl.rand(a, a), tl.rand(3, x[:, None] + tl.arange(0, 2)[None, :])", offsets, (9,))
    for dtype in ["int32", "uint32", "int64", "uint64"]:
        inputs = edges(dtype).shaped(16), arbitrary(dtype, 16, "y")
        yield Case("p, q, u, v = tl.philox(a, x, y, x, y)\np, q, u, v", inputs, (2**35 + 1,))
        yield Case("tl.uint_to_uniform_float(x)", (edges(dtype),))
        if dtype == f"uint{width(dtype)}":
            yield Case("p, q, u, v = tl.philox_impl(x, y, y, x, x, y, 3)\np, q, u, v", inputs)
    inputs = uniform("float32", 0, 1), uniform("float32", 0, 1, seed="y")
    yield Case("p, q = tl.pair_uniform_to_normal(x, y)\np, q", inputs, ulps=NORMAL, scale=1)
