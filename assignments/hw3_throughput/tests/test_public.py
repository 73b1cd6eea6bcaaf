"""The public tests of hw3's correctness."""

import pytest
import reference
import torch
from torch import float8_e5m2, float16, randn

from autograder.testing import assert_matches, blank, fail, on_gpu, probe, spot_check, tile_side

task, cases = pytest.mark.task, pytest.mark.parametrize

LENGTH, SIDE = 1 << 27, 1 << 15  # the longest vector, and the longest side of a matrix


@task("vector_add")
def test_add(student):
    """A length that is a multiple of the block"""
    n = 2 * tile_side(student.vector_add, blank(1 << 24), blank(1 << 24))
    for _ in range(2):
        x, y = randn(n), randn(n)
        assert_matches(student.vector_add(x, y), reference.vector_add(x, y))


@task("vector_add", suspect="padding")
@cases("n", [200, 9001, on_gpu(3_000_001)])
def test_add_ragged(student, n):
    """A length that is not a multiple of the block, and the longest"""
    x, y = randn(n), randn(n)
    assert_matches(student.vector_add(x, y), reference.vector_add(x, y))
    if n == 9001:  # after the small cases, whose failures are easier to read
        spot_check(student.vector_add, blank(LENGTH), blank(LENGTH), reads_all=True)


def softmax(student, x):
    reference.require_one_read(student)
    assert_matches(student.fused_softmax(x), reference.softmax(x))


@task("fused_softmax")
@cases("shape", [(16, 256), (3, 2048)])
def test_softmax(student, shape):
    """Rows whose length is a power of two"""
    for _ in range(2):
        softmax(student, randn(shape))


@task("fused_softmax", suspect="overflow")
@cases("shift", [500, -500])
def test_softmax_far(student, shift):
    """Rows of large values, and of very negative ones"""
    softmax(student, randn(16, 256) + shift)


@task("fused_softmax", weight=2, suspect="padding")
@cases("shape", [(37, 5), (5, 781), (2, 12672), on_gpu((3001, 781))])
def test_softmax_ragged(student, shape):
    """Rows whose length is not a power of two, and the largest matrices"""
    softmax(student, randn(shape) - 3)
    if shape == (2, 12672):  # after the small cases, whose failures are easier to read
        for columns in (16384, 5):
            spot_check(student.fused_softmax, blank(SIDE, columns), reads_all=True)


def multiply(function, dtype, m, n, k, layouts=("rows", "rows")):
    a, b = randn(m, k).to(dtype), randn(k, n).to(dtype)
    a, b = map(reference.laid_out, (a, b), layouts)
    assert_matches(function(a, b), reference.matmul(a, b))


def far_apart(dtype):
    """Operands of the longest sums, whose strides take them to the edge of 2^31 elements."""
    room = blank(2**31 - 1, dtype=dtype)
    return room.as_strided((16, SIDE), (1, 65520)), room.as_strided((SIDE, 16), (65535, 2))


@task("matmul")
def test_matmul(student):
    """Squares of whole tiles"""
    for _ in range(2):
        multiply(student.matmul, float16, 256, 256, 256)


@task("matmul", suspect="axes")
@cases("m, n, k", [(256, 512, 128), (512, 128, 256)])
def test_matmul_oblong(student, m, n, k):
    """Three different sizes"""
    multiply(student.matmul, float16, m, n, k)


@task("matmul", weight=2, suspect="padding")
def test_matmul_ragged(student):
    """Sizes that are not multiples of the tile"""
    multiply(student.matmul, float16, 150, 70, 99)


@task("matmul", weight=2, suspect="strides")
@cases("layouts", [("rows", "columns"), ("columns", "padded"), ("broadcast", "rows")])
def test_matmul_strided(student, layouts):
    """Transposed, padded and broadcast operands"""
    multiply(student.matmul, float16, 96, 80, 112, layouts)


@task("matmul")
@cases("m, n, k", [(64, 64, 64), on_gpu(2048, 2048, 1024), on_gpu(2200, 2064, 520)])
def test_matmul_large(student, m, n, k):
    """The largest products and strides, which must also fit the card's shared memory"""
    square = blank(SIDE, SIDE, dtype=float16)
    for a, b in [(square, square), far_apart(float16)]:
        spot_check(student.matmul, a, b, reads_all=True)
    multiply(student.matmul, float16, m, n, k)


@task("matmul_fp8", weight=2)
@cases("m, n, k", [(256, 128, 256), on_gpu(2048, 2048, 512)])
def test_fp8(student, m, n, k):
    """Whole tiles, with b column-major as the tensor cores like it"""
    for _ in range(2):
        multiply(student.matmul_fp8, float8_e5m2, m, n, k, ("rows", "columns"))


@task("matmul_fp8", weight=2, suspect="padding")
def test_fp8_ragged(student):
    """Sizes that are not multiples of the tile, with b row-major, and the largest sizes"""
    multiply(student.matmul_fp8, float8_e5m2, 150, 70, 99)
    square = blank(SIDE, SIDE, dtype=float8_e5m2)
    for a, b in [(square, square.T), far_apart(float8_e5m2)]:
        spot_check(student.matmul_fp8, a, b, reads_all=True)


@task("dropout_mask")
@cases("n, p", [(4096, 0.5), (4096, 0.1), (3001, 0.25), on_gpu(3_000_001, 0.25)])
def test_dropout_mask(student, n, p):
    """Whole and partial blocks, at several rates, and the longest vector"""
    x, keep = randn(n), torch.rand(n) >= p
    assert_matches(student.dropout_mask(x, keep, p), reference.dropout(x, keep, p))
    if n == 3001:  # after the small cases, whose failures are easier to read
        longest = blank(LENGTH), blank(LENGTH, dtype=torch.bool)
        spot_check(student.dropout_mask, *longest, 0.5, reads_all=True)


def choices(student, n, p, seed):
    x = randn(n)
    return reference.kept(student.dropout_seeded(x, p, seed), x, p)


@task("dropout_seeded", weight=2)
@cases("n, p", [(20_001, 0.3), (200, 0.5), on_gpu(3_000_001, 0.1)])
def test_seeded_rate(student, n, p):
    """A share p is dropped, and the rest is scaled"""
    choices(student, n, p, 123)


@task("dropout_seeded")
def test_seeded_seeds(student):
    """The same seed makes the same choices, and another seed other ones"""
    first, again, other = (choices(student, 8192, 0.5, seed) for seed in (1, 1, 2))
    if not torch.equal(first, again):
        fail("random", "The same seed makes other choices the second time.")
    reference.require_unrelated(first, other, 0.5)


@task("dropout_seeded")
def test_seeded_pattern(student):
    """The choices do not repeat from block to block"""
    reference.require_no_pattern(choices(student, 1 << 16, 0.5, 123), 0.5)


@task("dropout_seeded", suspect="fusion")
def test_seeded_memory(student):
    """No mask is ever in memory, and the longest vector works"""
    used = probe(student.dropout_seeded, blank(1 << 20), 0.5, 123)
    assert sum(size >= 1 << 14 for size in used.buffers) <= 1, "A second large buffer is allocated."
    choices(student, 4096, 0.5, 123)
    spot_check(student.dropout_seeded, blank(LENGTH), 0.5, 123)  # what is dropped need not be read
