"""Atomics, pointers, block pointers and tensor descriptors."""

import itertools

from ..case import Case
from ..values import FLOATS, INTEGERS, TYPES, arbitrary, edges, pairs, whole

WORDS = ["int32", "uint32", "int64", "uint64"]
ATOMICS = {
    "add": WORDS + FLOATS,
    "max": WORDS + FLOATS[2:],
    "min": WORDS + FLOATS[2:],
    "xchg": WORDS + FLOATS[2:],
    "and": WORDS,
    "or": WORDS,
    "xor": WORDS,
}
POINTERS = [
    "tl.load(x_ptr + 31 - i), tl.load(i + x_ptr), tl.load(x_ptr + 31 + (-i))",
    "tl.load(tl.where(i % 2 == 0, x_ptr + i, y_ptr + i))",
    "p = x_ptr if a > 9 else y_ptr\ntl.load(p + i)",
    "tl.load(x_ptr + a), tl.load(x_ptr + a, mask=a > 9, other=7), tl.load(x_ptr + i * 0)",
    "tl.load(x_ptr + i, mask=a > 9, other=y), tl.load(x_ptr + i, mask=True)",
    "tl.load(x_ptr + i, cache_modifier='.cg'), tl.load(y_ptr + i, eviction_policy='evict_last')",
    "tl.load(x_ptr + i, volatile=True)",
    "tl.load((x_ptr.to(tl.int64) + 8).to(tl.pointer_type(tl.int32)) + tl.arange(0, 16))",
    "(x_ptr + i).to(tl.int64) - x_ptr.to(tl.int64), x_ptr.to(tl.int1)",
    "tl.load(x_ptr.to(tl.pointer_type(tl.uint8)) + i)",
    "tl.load(x_ptr.to(tl.pointer_type(tl.int64)) + tl.arange(0, 16))",
    "tl.load((x_ptr + i).reshape(4, 8).T), tl.load(tl.broadcast_to(x_ptr, [4]))",
    "y.to(x_ptr.dtype.element_ty), y.to(x_ptr.type.element_ty)",
    "(x_ptr + i).store(y, mask=i % 3 == 0)\npass",
    "tl.store(x_ptr + i, a, cache_modifier='.wt')\npass",
    "tl.store(x_ptr + a, 2.9)\ntl.store(x_ptr, 5, mask=a > 9)\npass",
    "tl.store(x_ptr + i.reshape(4, 8), tl.arange(0, 8)[None, :], tl.arange(0, 4)[:, None] < 3)\n"
    "pass",
]
BLOCK = "p = tl.make_block_ptr(x_ptr, (7, 13), (16, 1), ({}), (4, 8), (1, 0))\n"
DESCRIPTOR = "d = tl.make_tensor_descriptor(x_ptr, [7, 32], [32, 1], [4, 16]{})\n"


def cases():
    for generate in (_atomics, _pointers, _block_pointers, _descriptors):
        yield from generate()


def _atomics():
    for name, dtypes in ATOMICS.items():
        for dtype in dtypes:
            yield Case(f"tl.atomic_{name}(x_ptr + i, y)", pairs(dtype))
            inputs = arbitrary(dtype), arbitrary(dtype, seed="y")
            call = f"(x_ptr + i).atomic_{name}(y, mask=i % 3 == 0, sem='relaxed', scope='cta')"
            yield Case(f"tl.where(i % 3 == 0, {call}, y)", inputs)
            yield Case(f"tl.atomic_{name}(x_ptr + 2, a)", inputs[:1], (5,))
            if name != "xchg":  # many lanes and programs on one cell, in any order
                inputs = whole(dtype, -3, 4), whole(dtype, -4, 4, seed="y")
                yield Case(f"tl.atomic_{name}(x_ptr + i % 4, y)\npass", inputs, grid=(3,))
    for dtype in [*WORDS, *FLOATS, "int16", "uint16"]:
        yield Case("tl.atomic_cas(x_ptr + i, y, z)", (*pairs(dtype), arbitrary(dtype, 256, "z")))
        body = "(x_ptr + 1).atomic_cas(tl.load(y_ptr + 1), tl.load(y_ptr + 2))"
        yield Case(body, (edges(dtype), edges(dtype)))
    counter = (whole("int32", 0, 0),)
    yield Case("tl.sum(tl.atomic_add(x_ptr + i * 0, 1))", counter)
    yield Case("tl.store(x_ptr + 1 + tl.atomic_add(x_ptr, 1), 7)\npass", counter, grid=(5,))
    lock = """
        while tl.atomic_cas(x_ptr, 0, 1) == 1:
            pass
        tl.atomic_add(x_ptr + 1, tl.program_id(0))
        tl.atomic_xchg(x_ptr, 0)
        pass
    """
    yield Case(lock, counter, grid=(4,))


def _pointers():
    for body in POINTERS:
        yield Case(body, (edges("int32"), edges("int32", "y")), (3,))
    for dtype in INTEGERS:
        inputs = arbitrary("int16", 512), whole(dtype, -100, 255, seed="y")
        yield Case("tl.load(x_ptr + 128 + y)", inputs)
    body = """
        p = tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + 3 * tl.program_id(2))
        tl.store(x_ptr + p, tl.program_id(1) * 100 + tl.num_programs(1) * 10 + tl.num_programs(2))
        pass
    """
    yield Case(body, (edges("int32"),), grid=(2, 3, 4))


def _block_pointers():
    for dtype in TYPES[1:]:
        matrix, checked = arbitrary(dtype, 128), "boundary_check=(0, 1), padding_option"
        yield Case(BLOCK.format("1, 2") + "tl.load(p), tl.load(tl.advance(p, (2, -1)))", (matrix,))
        for padding in ["zero", "nan"] if dtype in FLOATS else ["zero"]:
            loads = f"tl.load(p, {checked}='{padding}'), "
            loads += f"tl.load(p.advance((-6, -10)), {checked}='{padding}')"
            yield Case(BLOCK.format("4, 8") + loads, (matrix,))
        store = "tl.store(p, y, boundary_check=(0, 1))\npass"
        yield Case(BLOCK.format("4, 8") + store, (matrix, edges(dtype).shaped(4, 8)))


def _descriptors():
    for dtype in TYPES[1:]:
        matrix, tile = whole(dtype, 1, 9, 256), whole(dtype, 10, 19, 64, "y").shaped(4, 16)
        loads = "d.load([1, 0]), tl.load_tensor_descriptor(d, [5, 16]), d.load([-1, 32])"
        yield Case(DESCRIPTOR.format("") + loads, (matrix,))
        stores = "d.store([0, 0], y)\ntl.store_tensor_descriptor(d, [5, 16], y)\npass"
        yield Case(DESCRIPTOR.format("") + stores, (matrix, tile))
        if dtype in FLOATS:
            yield Case(DESCRIPTOR.format(", padding_option='nan'") + "d.load([5, 16])", (matrix,))
    updates = itertools.product(["add", "min", "max", "and", "or", "xor"], ["int32", "uint32"])
    for name, dtype in [*updates, ("add", "float32"), ("add", "float16")]:
        inputs = whole(dtype, -9, 9, 256), whole(dtype, -9, 9, 64, "y").shaped(4, 16)
        yield Case(DESCRIPTOR.format("") + f"d.atomic_{name}([5, 16], y)\npass", inputs)
    rows = "d = tl.make_tensor_descriptor(x_ptr, [16, 16], [16, 1], [1, 16])\n"
    matrix = whole("float32", 1, 99, 256)
    yield Case(rows + "d.gather(y, 0)", (matrix, whole("int32", 0, 17, 8, "y")))
    scatter = "d.scatter(y, tl.arange(0, 8) * 3, 0)\npass"
    yield Case(rows + scatter, (matrix, whole("float32", -9, 0, 128, "y").shaped(8, 16)))
