"""The hidden tests of hw1: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from torch import randn

from autograder.testing import assert_matches, blank, tile_side

task, cases = pytest.mark.task, pytest.mark.parametrize


def spread(*shape):
    """Both signs, and magnitudes from 0.001 to the handout's limit."""
    return randn(shape).sign() * 10 ** (7 * torch.rand(shape) - 3)


def uniform(*shape, limit):
    return (2 * torch.rand(shape) - 1) * limit


@task("task01", weight=3)
@cases("n0", [2, 16, 512, 4096])
def test_add_extremes(student, n0):
    """The shortest and longest vectors, with large values and awkward constants"""
    for const_val in (0.1, -9999.5, 0.0):
        x = spread(n0)
        assert_matches(student.add_triton(x, const_val), reference.add(x, const_val))


@task("task02", weight=4, suspect="padding")
@cases("blocks, rest", [(0, 2), (1, -1), (1, 1), (2, 77), (0, 10_007)])
def test_add_edges(student, blocks, rest):
    """Lengths on each side of a block's edge, with large values"""
    n0 = blocks * tile_side(student.add_block_triton, blank(1 << 20), 1.5) + rest
    for const_val in (0.1, -9999.5):
        x = spread(n0)
        assert_matches(student.add_block_triton(x, const_val), reference.add(x, const_val))


@task("task03", weight=3, suspect="axes")
@cases("n0, n1", [(2, 2), (128, 2), (2, 128), (128, 128)])
def test_outer_extremes(student, n0, n1):
    """The smallest and largest tiles, with large values"""
    for _ in range(2):
        x, y = spread(n0), spread(n1)
        assert_matches(student.add_vec_triton(x, y), reference.outer_add(x, y))


def outer_shapes(function, *, with_dz=False):
    """More than two tiles along each axis in turn, however large the tiles are."""
    side = tile_side(function, blank(8200), blank(8200), *[blank(8200, 8200)] * with_dz)
    long = max(2 * side + 1, 515)
    return [(2, 2), (long, 3), (3, long), (131, 67), (63, 129), (63, 129)]


@task("task04", weight=4)
def test_blocked_outer_shapes(student):
    """Tiny, very wide and very tall results, with large values"""
    for n0, n1 in outer_shapes(student.add_vec_block_triton):
        x, y = spread(n0), spread(n1)
        assert_matches(student.add_vec_block_triton(x, y), reference.outer_add(x, y))


@task("task05", weight=4)
def test_mul_relu_shapes(student):
    """Tiny, very wide and very tall results, with large values and zeros"""
    for n0, n1 in outer_shapes(student.mul_relu_block_triton):
        x, y = spread(n0), spread(n1)
        x[2::5], y[2::7], x[4::10], y[4::14] = 0.0, 0.0, -0.0, -0.0
        assert_matches(student.mul_relu_block_triton(x, y), reference.mul_relu(x, y))


@task("task06", weight=3)
def test_backward_shapes(student):
    """A tiny, a very wide and a very tall dz, with large values and zeros"""
    for n0, n1 in outer_shapes(student.mul_relu_block_back_triton, with_dz=True):
        x, y, dz = spread(n0), spread(n1), spread(n1, n0)
        x[2::5], y[2::7], x[4::10], y[4::14] = 0.0, 0.0, -0.0, -0.0
        x[3::5] *= 1e-15  # a product this small is still above zero
        result = student.mul_relu_block_back_triton(x, y, dz)
        assert_matches(result, reference.mul_relu_back(x, y, dz))


@task("task06", weight=2, suspect="precision")
def test_backward_exact(student):
    """Whole numbers, which float32 sums exactly"""
    x, y = torch.tensor([1.0, -1, 2, -3, 1]), reference.integers(2051, high=8)
    y[1::2] *= -1
    dz = reference.integers(2051, 5, high=500)
    dz[reference.edges(2051)] = 4099
    expected = reference.exactly(reference.mul_relu_back(x, y, dz))
    assert_matches(student.mul_relu_block_back_triton(x, y, dz), expected)


@task("task07", weight=2)
@cases("shape", [(2, 2), (301, 3), (33, 257), (33, 257)])
def test_sum_shapes(student, shape):
    """Tiny, tall and ragged shapes, with large values of both signs"""
    x = spread(*shape)
    assert_matches(student.sum_triton(x), reference.row_sum(x))


@task("task07", weight=3, suspect="precision")
@cases("shape", [(2, 20_011), (5, 4096)])
def test_sum_exact_long(student, shape):
    """Long rows in which every element counts"""
    x = reference.integers(*shape, high=500)
    x[:, reference.edges(shape[1])] = 4099
    x[1] *= -1
    assert_matches(student.sum_triton(x), reference.exactly(reference.row_sum(x)))


@task("task08", weight=2)
@cases("shape", [(2, 2), (261, 3), (9, 257), (9, 257)])
def test_softmax_shapes(student, shape):
    """Tiny, tall and ragged shapes, with rows at very different levels"""
    x = 3 * randn(shape) + uniform(shape[0], 1, limit=300)
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", weight=2, suspect="initial_max")
def test_softmax_extremes(student):
    """Rows at the ends of the range, rising, falling and with one far outlier"""
    t = tile_side(student.softmax_triton, blank(4, 20_000)) + 777
    x = uniform(8, t, limit=2)
    x[0] += 9990
    x[1] -= 9997
    x[2] += torch.linspace(-150, 150, t)
    x[3] += torch.linspace(150, -150, t)
    x[4] = uniform(t, limit=1e4)
    x[5, 0], x[6, -1] = 300, 300
    x[7] -= 200
    x[7, t // 2] = -0.0
    assert_matches(student.softmax_triton(x), reference.softmax(x))
    x = torch.rand(2, 3) - 1e4  # so short and low that padding with -10,000 outweighs it
    assert_matches(student.softmax_triton(x), reference.softmax(x))


@task("task08", weight=2, suspect="precision")
def test_softmax_exact(student):
    """Long rows in which every element counts"""
    x = torch.zeros(2, 20_011)
    x[1] = -9000
    x[1, reference.edges(20_011)] = 0
    expected = reference.exactly(reference.softmax(x), roundings=128)
    assert_matches(student.softmax_triton(x), expected)


def attend(student, q, k, v):
    assert_matches(student.flashatt_triton(q, k, v), reference.attention(q, k, v))


def past_one_tile(student):
    side = tile_side(student.flashatt_triton, blank(4096), blank(4096), blank(4096))
    return max(side, min(4 * side, 128)) + 37  # tiny tiles are slow to interpret


@task("task09", weight=2)
@cases("t", [2, 33, 127, 127])
def test_attention_shapes(student, t):
    """Tiny and ragged lengths, with large values of v"""
    attend(student, 2 * randn(t), 2 * randn(t), spread(t))


@task("task09", weight=2, suspect="initial_max")
def test_attention_extremes(student):
    """Scores at both ends of the range, rising and falling"""
    t = past_one_tile(student)
    q = uniform(t, limit=30)
    q[0], q[1], q[-1] = 30, -30, 0
    attend(student, q, torch.linspace(-30, 30, t), randn(t))
    attend(student, q, 29.5 + torch.rand(t) / 2, randn(t) + 1)


@task("task09", weight=2, suspect="precision")
def test_attention_exact(student):
    """Equal scores, so that every value counts"""
    t = past_one_tile(student)
    q, k, v = torch.zeros(t), randn(t), reference.integers(t, high=500)
    v[reference.edges(t)] = 4099
    expected = reference.exactly(reference.attention(q, k, v), roundings=2 * t + 64)
    assert_matches(student.flashatt_triton(q, k, v), expected)
