"""The public tests of max_pool_kernel.py."""

import pytest
import reference
import torch
from torch import randn

from autograder.testing import Random, assert_matches, blank, on_gpu, probe, tile_side, time_against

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
    """Wide results and tall ones"""
    unpool(student, *shape)


@task("max_pool_speed", weight=0)
def test_speed_rules(student):
    """The timed shapes compile for an A100, without autotuning"""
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
