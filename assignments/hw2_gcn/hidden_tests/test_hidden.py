"""The hidden tests of ReLU and pooling: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from torch import randn

from autograder.testing import assert_matches, blank, on_gpu, tile_side

task, cases = pytest.mark.task, pytest.mark.parametrize

LARGEST = torch.finfo(torch.float32).max


def any_finite(*shape):
    """Both signs, magnitudes from 1e-30 to 1e30, both zeros, and both ends of float32."""
    x = randn(shape).sign() * 10 ** (60 * torch.rand(shape) - 30)
    x.view(-1)[2::7], x.view(-1)[3::31], x.view(-1)[5::37] = 0, LARGEST, -LARGEST
    x.view(-1)[9::14] = -0.0
    return x


RELU_SHAPES = [(2,), (1023,), (1025,), (3, 5, 7), (131, 77), (131, 77)]


@task("relu_forward", weight=5)
@cases("shape", RELU_SHAPES)
def test_relu_forward(student, shape):
    """Any finite value, in tiny and ragged shapes"""
    x = any_finite(*shape)
    assert_matches(student._relu_triton_forward(x), reference.relu(x))


@task("relu_backward", weight=5)
@cases("shape", RELU_SHAPES)
def test_relu_backward(student, shape):
    """Any finite value and exact zeros, in tiny and ragged shapes"""
    x, grad = any_finite(*shape), 1000 * randn(shape)
    assert_matches(student._relu_triton_backward(x, grad), reference.relu_backward(x, grad))


def pool(student, x):
    assert_matches(student._max_pool_triton_forward(x), reference.max_pool(x))


def past_two_tiles(side):
    return min(max(2 * side, 1024) + 3, 2**15 - 1)


def long_side(student, *shape):
    return past_two_tiles(tile_side(student._max_pool_triton_forward, blank(*shape)))


@task("max_pool_forward", weight=2)
def test_pool_shapes(student):
    """Tiny, very wide and ragged shapes"""
    for shape in [(2, 2), (3, long_side(student, 16, 32768)), (129, 67), (129, 67), (333, 257)]:
        pool(student, randn(shape))


@task("max_pool_forward", weight=2, suspect="initial_max")
@cases("rows", [3, 333])
def test_pool_range(student, rows):
    """Columns near both ends of float32"""
    x = -1 - torch.rand(rows, 8)
    x *= torch.tensor([1e-30, 1e5, 1e10, 1e21, 1e31, 1.6e38, -1.6e38, 1])
    x[:, -1] = -LARGEST
    pool(student, x)


@task("max_pool_forward", weight=2, suspect="precision")
def test_pool_every_row(student):
    """Tall columns that win by the last bit, at the ends and at tile edges"""
    rows = max(long_side(student, 32768, 16), 4099)
    winners = [0, rows - 1, *(2**power + side for power in range(4, 13) for side in (-1, 0))]
    x = torch.full((rows, len(winners)), -1000.0)
    x[winners, range(len(winners))] = torch.nextafter(x[0, 0], x[0, 0] + 1)
    pool(student, x)


@task("max_pool_forward", weight=2, suspect="ties")
@cases("columns", [24, on_gpu(1500)])
def test_pool_ties(student, columns):
    """Ties within a tile, between tiles and between programs"""
    rows = long_side(student, 32768, 16)
    x = randn(rows, columns) - 10
    x.scatter_(0, torch.randint(rows, (6, columns)), 1.0)
    x[:, 0], x[1:, 1], x[-2:, 2] = 0, 2, 2
    x[:, 3:6] = -1
    x[-1, 3], x[7, 4], x[-1, 4], x[7, 5], x[-1, 5] = -0.0, -0.0, 0.0, 0.0, -0.0
    pool(student, x)


@task("max_pool_backward", weight=5)
def test_unpool_shapes(student):
    """Tiny, very wide and very tall results, with winners in the first and the last row"""
    args = blank(32768, dtype=torch.int64), blank(32768), torch.Size((16, 32768))
    wide = past_two_tiles(tile_side(student._max_pool_triton_backward, *args))
    for shape in map(torch.Size, [(2, 2), (3, wide), (4099, 3), (67, 129), (67, 129)]):
        indices, grad = torch.randint(shape[0], shape[1:]), 1000 * randn(shape[1])
        indices[0], indices[-1] = shape[0] - 1, 0
        result = student._max_pool_triton_backward(indices, grad, shape)
        assert_matches(result, reference.max_pool_backward(indices, grad, shape))
