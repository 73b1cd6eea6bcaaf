"""The public tests of hw1. Each task's tests go from easy to hard, one new difficulty at a time."""

import pytest
import reference
import torch
from torch import randn

from autograder.testing import assert_matches, blank, on_gpu, probe, spot_check, tile_side

task, cases = pytest.mark.task, pytest.mark.parametrize


@task("task01", weight=2)
@cases("n0", [32, 128, 1024])
def test_add(student, n0):
    """Vectors whose length is a power of two"""
    for const_val in (10.0, -2.5):
        x = randn(n0)
        assert_matches(student.add_triton(x, const_val), reference.add(x, const_val))
    if n0 == 1024:  # after the small cases, whose failures are easier to read
        spot_check(student.add_triton, blank(4096), 1.5, reads_all=True)


@task("task02", weight=2)
def test_add_whole_blocks(student):
    """A length that is a multiple of the block"""
    n0 = 4 * tile_side(student.add_block_triton, blank(1 << 20), 1.5)
    for const_val in (10.0, -2.5):
        x = randn(n0)
        assert_matches(student.add_block_triton(x, const_val), reference.add(x, const_val))


@task("task02", weight=3, suspect="padding")
@cases("n0", [200, 3001])
def test_add_ragged(student, n0):
    """A length that is not a multiple of the block"""
    x = randn(n0)
    assert_matches(student.add_block_triton(x, 10.0), reference.add(x, 10.0))


@task("task02", suspect="tiling")
@cases("n0", [1024, on_gpu(3_000_001)])
def test_add_tiling(student, n0):
    """A long vector is shared among several programs"""
    programs = probe(student.add_block_triton, blank(3_000_001), 1.5).programs
    assert programs > 1, "One program does all the work."
    x = randn(n0)
    assert_matches(student.add_block_triton(x, 10.0), reference.add(x, 10.0))
    spot_check(student.add_block_triton, blank(1 << 24), 1.5, reads_all=True)


@task("task03")
def test_outer_square(student):
    """Two vectors of one length"""
    for _ in range(2):
        x, y = randn(32), randn(32)
        assert_matches(student.add_vec_triton(x, y), reference.outer_add(x, y))


@task("task03", suspect="axes")
@cases("n0, n1", [(64, 16), (8, 128)])
def test_outer_oblong(student, n0, n1):
    """Two vectors of different lengths"""
    x, y = randn(n0), randn(n1)
    assert_matches(student.add_vec_triton(x, y), reference.outer_add(x, y))
    if n1 == 128:  # after the small cases, whose failures are easier to read
        spot_check(student.add_vec_triton, blank(128), blank(128), reads_all=True)


def outer(function, answer, n0, n1, *, with_dz=False):
    for _ in range(2 if n0 == n1 == 128 else 1):  # a second call has new values in the same shape
        args = [randn(n0), randn(n1), *[randn(n1, n0)] * with_dz]
        assert_matches(function(*args), answer(*args))


def assert_several_programs(function, *, with_dz=False):
    def blanks(n0, n1):
        return blank(n0), blank(n1), *[blank(n1, n0)] * with_dz

    assert probe(function, *blanks(8200, 300)).programs > 1, "One program does all the work."
    for n0, n1 in [(16_384, 16_384), (16_383, 3), (3, 16_383)]:
        spot_check(function, *blanks(n0, n1), reads_all=True)


@task("task04", weight=2)
@cases("n", [128, 100])
def test_blocked_outer_square(student, n):
    """Square results, of whole tiles and of partial ones"""
    outer(student.add_vec_block_triton, reference.outer_add, n, n)


@task("task04", weight=3, suspect="axes")
@cases("n0, n1", [(300, 20), (9, 270)])
def test_blocked_outer_oblong(student, n0, n1):
    """Wide results and tall ones"""
    outer(student.add_vec_block_triton, reference.outer_add, n0, n1)


@task("task04", suspect="tiling")
@cases("n0, n1", [(32, 32), on_gpu(8200, 300), on_gpu(300, 8200)])
def test_blocked_outer_tiling(student, n0, n1):
    """A large result is shared among several programs"""
    assert_several_programs(student.add_vec_block_triton)
    outer(student.add_vec_block_triton, reference.outer_add, n0, n1)


@task("task05", weight=2)
@cases("n", [128, 100])
def test_mul_relu_square(student, n):
    """Square results, of whole tiles and of partial ones"""
    outer(student.mul_relu_block_triton, reference.mul_relu, n, n)


@task("task05", weight=3, suspect="axes")
@cases("n0, n1", [(300, 20), (9, 270)])
def test_mul_relu_oblong(student, n0, n1):
    """Wide results and tall ones"""
    outer(student.mul_relu_block_triton, reference.mul_relu, n0, n1)


@task("task05", suspect="tiling")
@cases("n0, n1", [(32, 32), on_gpu(8200, 300), on_gpu(300, 8200)])
def test_mul_relu_tiling(student, n0, n1):
    """A large result is shared among several programs"""
    assert_several_programs(student.mul_relu_block_triton)
    outer(student.mul_relu_block_triton, reference.mul_relu, n0, n1)


@task("task06", weight=2)
@cases("n", [128, 100])
def test_backward_square(student, n):
    """A square dz, of whole tiles and of partial ones"""
    outer(student.mul_relu_block_back_triton, reference.mul_relu_back, n, n, with_dz=True)


@task("task06", weight=2, suspect="axes")
@cases("n0, n1", [(300, 20), (9, 270)])
def test_backward_oblong(student, n0, n1):
    """A wide dz and a tall one"""
    outer(student.mul_relu_block_back_triton, reference.mul_relu_back, n0, n1, with_dz=True)


@task("task06", suspect="boundary")
def test_backward_zeros(student):
    """Products that are exactly zero pass no gradient"""
    x, y, dz = randn(64), randn(32), randn(32, 64)
    x[::3], x[::6] = 0.0, -0.0
    assert_matches(student.mul_relu_block_back_triton(x, y, dz), reference.mul_relu_back(x, y, dz))


@task("task06", suspect="tiling")
@cases("n0, n1", [(32, 32), on_gpu(8200, 300), on_gpu(300, 8200)])
def test_backward_tiling(student, n0, n1):
    """A large dz is shared among several programs"""
    assert_several_programs(student.mul_relu_block_back_triton, with_dz=True)
    outer(student.mul_relu_block_back_triton, reference.mul_relu_back, n0, n1, with_dz=True)


def row_tile(function):
    return tile_side(function, blank(4, 20_000))


def assert_rows_are_tiled(function):
    longest = probe(function, blank(4, 20_000)).longest_run
    assert longest < 20_000, "One load covers a whole row."
    for n0 in (512, 2):
        spot_check(function, blank(n0, 1 << 15), reads_all=True)


@task("task07")
def test_sum_one_tile(student):
    """Rows that fill one tile"""
    t = row_tile(student.sum_triton)
    for _ in range(2):
        x = randn(4, t) + 1
        assert_matches(student.sum_triton(x), reference.row_sum(x))


@task("task07", suspect="accumulate")
def test_sum_several_tiles(student):
    """Rows that fill several tiles"""
    x = randn(4, 2 * row_tile(student.sum_triton)) + 1
    assert_matches(student.sum_triton(x), reference.row_sum(x))


@task("task07", weight=2, suspect="padding")
@cases("shape", [(4, 200), (37, 5), (3, 1031)])
def test_sum_ragged(student, shape):
    """Shapes that are not multiples of the tile"""
    x = randn(shape) + 1
    assert_matches(student.sum_triton(x), reference.row_sum(x))


@task("task07", suspect="precision")
def test_sum_exact(student):
    """Whole numbers, which float32 sums exactly"""
    x = reference.integers(3, 2500, high=3000)
    assert_matches(student.sum_triton(x), reference.exactly(reference.row_sum(x)))


@task("task07", suspect="tiling")
@cases("shape", [(4, 64), on_gpu((300, 20_000))])
def test_sum_tiling(student, shape):
    """A long row is loaded a tile at a time"""
    assert_rows_are_tiled(student.sum_triton)
    x = reference.integers(*shape, high=500)
    assert_matches(student.sum_triton(x), reference.exactly(reference.row_sum(x)))


@task("task08")
def test_softmax_one_tile(student):
    """Rows that fill one tile"""
    t = row_tile(student.softmax_triton)
    for _ in range(2):
        x = randn(4, t)
        assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", suspect="rescale")
def test_softmax_several_tiles(student):
    """Rows of several tiles, whose maximum keeps growing"""
    t = min(3 * row_tile(student.softmax_triton), 1 << 15)
    x = randn(4, t) + torch.linspace(0, 6, t)
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", suspect="overflow")
def test_softmax_large(student):
    """Rows whose values are large"""
    x = randn(4, row_tile(student.softmax_triton)) + 500
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", suspect="initial_max")
def test_softmax_negative(student):
    """Rows whose values are all negative"""
    x = randn(4, row_tile(student.softmax_triton)) - 200
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", weight=2, suspect="padding")
@cases("shape, shift", [((4, 200), 0), ((37, 5), 0), ((3, 1031), -200)])
def test_softmax_ragged(student, shape, shift):
    """Shapes that are not multiples of the tile"""
    x = randn(shape) + shift
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", suspect="tiling")
@cases("shape", [(4, 64), on_gpu((300, 20_000))])
def test_softmax_tiling(student, shape):
    """A long row is loaded a tile at a time"""
    assert_rows_are_tiled(student.softmax_triton)
    x = randn(shape)
    assert_matches(student.softmax_triton(x), reference.softmax(x))


def key_tile(student):
    return tile_side(student.flashatt_triton, blank(4096), blank(4096), blank(4096))


def attend(student, q, k, v):
    assert_matches(student.flashatt_triton(q, k, v), reference.attention(q, k, v))


@task("task09")
def test_attention_one_tile(student):
    """Keys that fill one tile"""
    t = key_tile(student)
    for _ in range(2):
        attend(student, randn(t), randn(t), randn(t))


@task("task09", suspect="rescale")
def test_attention_several_tiles(student):
    """Several tiles of keys, whose best score keeps growing"""
    t = 2 * key_tile(student)
    attend(student, randn(t), torch.linspace(-3, 3, t), randn(t) + torch.linspace(-3, 3, t))


@task("task09", suspect="overflow")
def test_attention_large(student):
    """Scores that are large"""
    t = key_tile(student)
    attend(student, 25 + torch.rand(t), 25 + torch.rand(t), randn(t))


@task("task09", suspect="initial_max")
def test_attention_negative(student):
    """Scores that are all negative"""
    t = key_tile(student)
    attend(student, 20 + torch.rand(t), -20 - torch.rand(t), randn(t))


@task("task09", weight=2, suspect="padding")
@cases("t, shift", [(200, 0), (5, 0), (77, 15)])
def test_attention_ragged(student, t, shift):
    """A length that is not a multiple of the tile"""
    attend(student, randn(t) + shift, randn(t) - shift, randn(t) + 1)


@task("task09", suspect="tiling")
@cases("t", [32, on_gpu(3001)])
def test_attention_tiling(student, t):
    """No tile or buffer holds all T × T scores"""
    used = probe(student.flashatt_triton, blank(512), blank(512), blank(512))
    assert used.largest_tile < 512 * 512, "One tile holds T × T values."
    assert all(size < 512 * 512 for size in used.buffers), "A buffer holds T × T values."
    spot_check(student.flashatt_triton, *[blank(4096)] * 3, reads_all=True, pairs=4096 * 4096)
    attend(student, randn(t), randn(t), randn(t))
