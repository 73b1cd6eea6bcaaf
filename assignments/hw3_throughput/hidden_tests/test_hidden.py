"""The hidden tests of hw3: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from torch import float8_e5m2, float16, randn

from autograder.testing import Expected, U, assert_matches, blank, on_gpu, tile_side

task, cases = pytest.mark.task, pytest.mark.parametrize


def spread(*shape):
    """Both signs, and magnitudes from 0.001 to the handout's limit."""
    return randn(shape).sign() * 10 ** (7 * torch.rand(shape) - 3)


@task("vector_add", weight=2)
def test_add_edges(student):
    """Lengths on each side of a block's edge, with large values"""
    side = tile_side(student.vector_add, blank(1 << 24), blank(1 << 24))
    for n in (2, side - 1, side + 1, side + 1, 3 * side + 16):
        x, y = spread(n), spread(n)
        assert_matches(student.vector_add(x, y), reference.vector_add(x, y))


@task("fused_softmax", weight=2)
@cases("shape", [(2, 2), (1031, 3), (9, 1025), (4, 16384)])
def test_softmax_shapes(student, shape):
    """Tiny, tall and the widest shapes, with rows at both ends of the range"""
    reference.require_one_read(student)
    x = 4 * torch.rand(shape) + 300 * randn(shape[0], 1).clamp(-9, 9)
    x[0] = 9990 + torch.rand(shape[1])
    x[1] = -9999 + torch.rand(shape[1])
    x[2:, -1] += 100
    assert_matches(student.fused_softmax(x), reference.softmax(x))


@task("fused_softmax", weight=2, suspect="precision")
def test_softmax_exact(student):
    """Long rows in which every element counts"""
    reference.require_one_read(student)
    x = torch.zeros(2, 12_289)
    x[1, 1:-1] = -9000
    value = x.double().softmax(1)
    assert_matches(student.fused_softmax(x), Expected(value, 128 * U * value + 2.0**-100))


def multiply_exactly(function, dtype, m, n, k, layouts=("rows", "rows")):
    """Whole numbers of both signs and never zero, so that every term counts."""
    a, b = (torch.tensor([-2.0, -1, 1, 2])[torch.randint(4, shape)] for shape in ((m, k), (k, n)))
    a, b = map(reference.laid_out, (a.to(dtype), b.to(dtype)), layouts)
    assert_matches(function(a, b), reference.exact_matmul(a, b))


def long_sums(function, dtype):
    """The running total passes 2048, where float16 loses odd numbers, and then cancels."""
    half, rising = torch.randint(1, 4, (18, 1024)), torch.randint(1, 3, (1024, 21))
    a, b = torch.cat([half, half], dim=1), torch.cat([rising, -rising])
    b[:40] += 1
    a, b = a.float().to(dtype), b.float().to(dtype)
    assert_matches(function(a, b), reference.exact_matmul(a, b))


SHAPES = [(2, 2, 2), (2333, 5, 3), (3, 531, 33), (777, 259, 131), on_gpu(2433, 2081, 131)]


@task("matmul", weight=3)
@cases("m, n, k", SHAPES)
def test_matmul_shapes(student, m, n, k):
    """Tiny, very tall, very wide and ragged products, in which every term counts"""
    multiply_exactly(student.matmul, float16, m, n, k)


@task("matmul", weight=2, suspect="strides")
@cases("m, n, k", [(80, 144, 208), on_gpu(2048, 2304, 208)])
def test_matmul_layouts(student, m, n, k):
    """Other mixes of transposed, padded and broadcast operands"""
    for layouts in [("padded", "rows"), ("columns", "columns")]:
        multiply_exactly(student.matmul, float16, m, n, k, layouts)
    a, b = randn(1, k).half().expand(m, k), randn(k, n + 16).half()[:, 8:-8]
    assert_matches(student.matmul(a, b), reference.matmul(a, b))


@task("matmul", weight=2, suspect="precision")
def test_matmul_long_sums(student):
    """Long sums whose running total float16 could not hold exactly"""
    long_sums(student.matmul, float16)


@task("matmul_fp8", weight=2)
@cases("m, n, k", SHAPES)
def test_fp8_shapes(student, m, n, k):
    """Tiny, tall, wide and ragged products of transposed and padded operands"""
    multiply_exactly(student.matmul_fp8, float8_e5m2, m, n, k, ("padded", "columns"))


@task("matmul_fp8", weight=2, suspect="precision")
def test_fp8_long_sums(student):
    """Long sums whose running total float16 could not hold exactly"""
    long_sums(student.matmul_fp8, float8_e5m2)


@task("dropout_mask")
@cases("n, p", [(2, 0.5), (1023, 0.9), (10_007, 0.01)])
def test_dropout_mask_edges(student, n, p):
    """Tiny and ragged lengths, extreme rates, and masks that are all or nothing"""
    for keep in (torch.rand(n) < 0.5, torch.ones(n).bool(), torch.zeros(n).bool()):
        x = spread(n)
        assert_matches(student.dropout_mask(x, keep, p), reference.dropout(x, keep, p))


@task("dropout_seeded", weight=2)
@cases("n, p", [(2, 0.5), (1025, 0.5), (65_539, 0.05), (65_539, 0.9)])
def test_seeded_edges(student, n, p):
    """Tiny and ragged lengths, extreme rates and large seeds"""
    x = spread(n)
    reference.kept(student.dropout_seeded(x, p, int(torch.randint(2**30, 2**31, ()))), x, p)


@task("dropout_seeded", weight=3)
@cases("n", [100_003, on_gpu(4_000_037)])
def test_seeded_independence(student, n):
    """No pattern at any distance, and no link between seeds"""
    x, seed = spread(n), int(torch.randint(1, 2**20, ()))
    seeds = (seed, seed + 1, seed + 2**16, 0)
    first, *others = (reference.kept(student.dropout_seeded(x, 0.4, s), x, 0.4) for s in seeds)
    reference.require_no_pattern(first, 0.4)
    for other in others:
        reference.require_unrelated(first, other, 0.4)
