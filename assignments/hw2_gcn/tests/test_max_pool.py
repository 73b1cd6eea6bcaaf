"""The public tests of max_pool_kernel.py."""

import pytest
import reference
import torch
from torch import randn

from autograder.testing import (
    Random,
    assert_matches,
    blank,
    on_gpu,
    probe,
    spot_check,
    tile_side,
    time_against,
)

task, cases = pytest.mark.task, pytest.mark.parametrize


def pool(student, x):
    assert_matches(student._max_pool_triton_forward(x), reference.max_pool(x))


def row_tile(student):
    return tile_side(student._max_pool_triton_forward, blank(32768, 16))


@task("max_pool_forward")
def test_forward(student):
    """A small square of positive values"""
    for _ in range(2):
        pool(student, randn(64, 64) + 10)


@task("max_pool_forward", suspect="axes")
@cases("shape", [(16, 128), (128, 16)])
def test_forward_oblong(student, shape):
    """A wide input and a tall one"""
    pool(student, randn(shape) + 10)


@task("max_pool_forward", suspect="accumulate")
def test_forward_tall(student):
    """Columns that fill several tiles"""
    pool(student, randn(2 * row_tile(student), 16) + 10)


@task("max_pool_forward", suspect="initial_max")
def test_forward_negative(student):
    """Columns whose values are all negative"""
    pool(student, randn(row_tile(student), 16) - 100)


@task("max_pool_forward", weight=2, suspect="padding")
@cases("shape", [(100, 37), (5, 300), on_gpu((10000, 3001)), on_gpu((4096, 4096))])
def test_forward_ragged(student, shape):
    """Negative values, in shapes that are not multiples of the tile"""
    pool(student, randn(shape) - 100)


@task("max_pool_forward", suspect="ties")
def test_forward_ties(student):
    """The first row wins a tie"""
    pool(student, torch.randint(1, 40, (2 * row_tile(student), 16)).float())


@task("max_pool_forward", suspect="boundary", weight=0.5)
def test_forward_zeros(student):
    """Maxima of -0.0, which equals 0.0"""
    x = -1 - torch.rand(64, 16)
    x[20, 0::2], x[20, 1::4], x[40, 1::4], x[20, 3::4], x[40, 3::4] = -0.0, -0.0, 0.0, 0.0, -0.0
    pool(student, x)


@task("max_pool_forward", weight=0.5)
def test_forward_largest(student):
    """The largest, the tallest and the widest input"""
    for shape in [(32768, 32768), (32768, 16), (16, 32768)]:
        spot_check(student._max_pool_triton_forward, blank(*shape), reads_all=True)


def unpool(student, *shape):
    args = torch.randint(shape[0], shape[1:]), randn(shape[1]), torch.Size(shape)
    assert_matches(student._max_pool_triton_backward(*args), reference.max_pool_backward(*args))


@task("max_pool_backward", weight=2)
@cases("n", [64, 37])
def test_backward(student, n):
    """Square results, of whole tiles and of partial ones"""
    for _ in range(2):
        unpool(student, n, n)


@task("max_pool_backward", weight=3, suspect="axes")
@cases("shape", [(5, 300), (200, 9), on_gpu((3001, 1003))])
def test_backward_oblong(student, shape):
    """Wide results and tall ones, and the largest"""
    unpool(student, *shape)
    if shape == (200, 9):  # after the small cases, whose failures are easier to read
        for rows, columns in [(32768, 32768), (32768, 16), (16, 32768)]:
            args = torch.full((columns,), rows - 1), blank(columns), torch.Size((rows, columns))
            spot_check(student._max_pool_triton_backward, *args, reads_all=True)


@task("max_pool_speed", weight=0)
def test_speed_rules(student):
    """The timed shapes compile for the course's card, without autotuning"""
    for shape in [(4096, 4096), (32768, 512), (1024, 32768), (10000, 3001)]:
        probe(student._max_pool_triton_forward, blank(*shape))
    pool(student, randn(64, 64))


@task("max_pool_speed")
@pytest.mark.gpu
def test_speed(student, size):
    """Against torch.max(x, dim=0)"""
    time_against(
        student._max_pool_triton_forward,
        baseline=lambda x: torch.max(x, dim=0),
        inputs=[Random(size)],
        check=lambda result, x: assert_matches(result, reference.max_pool(x)),
    )
