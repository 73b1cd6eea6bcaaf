"""Quantisers, each direction on its own.

Codes must be exactly right. So a value is either well clear of a tie, or exactly on one with a
scale that is a power of two, which no order of division and multiplication rounds.
"""

import torch
from drills import MOST, cases, check_at_size, checker, each, task
from torch import rand, randint

from autograder.testing import Expected, U, blank, on_gpu


def nf4_levels():
    """Quantiles of the normal distribution: seven below zero and eight above, scaled to ±1."""
    below, above = (torch.special.ndtri(torch.linspace(0.5, 0.9677083, n)) for n in (8, 9))
    return torch.cat([-below[1:].flip(0) / below[-1], above / above[-1]])


def affine_quantise(x, scale, zero_point):
    return Expected(((x / scale).round() + zero_point).clamp(0, 255).byte(), dtype=torch.uint8)


def affine_dequantise(q, scale, zero_point):
    return Expected((q.double() - zero_point) * scale, 4 * U * (q.double() + zero_point) * scale)


def pack(codes, scales):
    packed = Expected((codes[:, ::2] + 16 * codes[:, 1::2]).byte(), 0, torch.uint8, "packed")
    return packed, Expected(scales, 4 * U * scales, name="scales")


def unpack(packed):
    return torch.stack([packed % 16, packed // 16], 2).flatten(1).long()


def int4_quantise(x):
    scales = x.abs().amax(1) / 8
    return pack((x / scales[:, None]).nan_to_num().round().clamp(max=7) + 8, scales)


def int4_dequantise(packed, scales):
    return Expected((unpack(packed) - 8) * scales[:, None], 32 * U * scales[:, None])


def nf4_quantise(x, levels):
    scales = x.abs().amax(1)
    unit = (x / scales[:, None]).nan_to_num()
    return pack((unit[:, :, None] - levels).abs().argmin(2), scales)


def nf4_dequantise(packed, scales, levels):
    return Expected(levels[unpack(packed)] * scales[:, None], 4 * U * scales[:, None])


check = checker(
    affine_quantise, affine_dequantise, int4_quantise, int4_dequantise, nf4_quantise, nf4_dequantise
)


def near(levels, *shape):
    """Anywhere between two neighbouring levels, except within 1% of the middle."""
    lower, share = randint(len(levels) - 1, shape), 0.98 * rand(shape)
    return torch.lerp(levels[lower], levels[lower + 1], share + 0.02 * (share > 0.49))


def blocks(levels, n):
    """Rows of very different sizes, whose largest magnitude has either sign and any place."""
    x = near(levels, n, 64)
    x[torch.arange(n), randint(64, (n,))] = 1 - 2.0 * (torch.arange(n) % 2)
    return x * 10 ** (6 * rand(n, 1) - 3)


def any_bytes(*shape):
    return randint(256, shape, dtype=torch.uint8)


INPUTS = {
    "affine_quantise": lambda n: (0.037 * near(torch.arange(-100.0, 156), n, 61), 0.037, 100),
    "affine_dequantise": lambda n: (any_bytes(n, 61), 0.037, 100),
    "int4_quantise": lambda n: (blocks(torch.linspace(-1, 1, 17), n),),
    "int4_dequantise": lambda n: (any_bytes(n, 32), rand(n)),
    "nf4_quantise": lambda n: (blocks(nf4_levels(), n), nf4_levels()),
    "nf4_dequantise": lambda n: (any_bytes(n, 32), rand(n), nf4_levels()),
}


@each(INPUTS)
@cases("sizes", [[3, 3, 71], on_gpu([10_007])])
def test_values(student, drill, sizes):
    """Values all over the range"""
    for n in sizes:
        check(student, drill, *INPUTS[drill](n))


@task("affine_quantise")
def test_affine_ties(student):
    """Values halfway between two steps round to the even one, whatever the zero point"""
    for zero_point in (128, 77):
        check(student, "affine_quantise", (torch.arange(-70, 70) + 0.5) / 4, 0.25, zero_point)


@task("affine_quantise")
def test_affine_clamps(student):
    """Values outside the range get the code at its end"""
    x = torch.tensor([-1e4, -64.25, -64, -0.25, -0.0, 0, 0.25, 63.75, 64, 64.25, 1e4])
    for zero_point in (0, 255):
        check(student, "affine_quantise", x, 0.25, zero_point)


@task("affine_dequantise")
def test_affine_every_code(student):
    """Every code, with zero points at both ends"""
    for zero_point in (0, 1, 255):
        check(student, "affine_dequantise", torch.arange(256).byte(), 1.7, zero_point)


@task("int4_quantise")
def test_int4_ties(student):
    """Values halfway between two steps round to the even one, and none passes 7"""
    x = ((torch.arange(64) % 33 - 16) / 16) * torch.tensor([[8], [-0.25], [64]])
    check(student, "int4_quantise", x)


@task("nf4_quantise")
def test_nf4_ties(student):
    """Values halfway between zero and the next level go to the lower of the two"""
    levels = nf4_levels()
    row = torch.stack([levels[6] / 2, levels[8] / 2, levels[7], levels[15]]).repeat(16)
    check(student, "nf4_quantise", row * torch.tensor([[1], [0.25], [64]]), levels)


@each(["int4_quantise", "nf4_quantise"], suspect="boundary")
def test_zero_blocks(student, drill):
    """Blocks that hold only zeros"""
    x, *levels = INPUTS[drill](5)
    x[::2], x[2], x[4, ::3] = 0.0, -0.0, -0.0
    check(student, drill, x, *levels)


ROWS = MOST // 64
LARGEST = {
    "affine_quantise": (blank(MOST), 0.037, 100),
    "affine_dequantise": (blank(MOST, dtype=torch.uint8), 0.037, 100),
    "int4_quantise": (blank(ROWS, 64),),
    "int4_dequantise": (blank(ROWS, 32, dtype=torch.uint8), blank(ROWS)),
    "nf4_quantise": (blank(ROWS, 64), nf4_levels()),
    "nf4_dequantise": (blank(ROWS, 32, dtype=torch.uint8), blank(ROWS), nf4_levels()),
}


@each(INPUTS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, [LARGEST[drill]])
