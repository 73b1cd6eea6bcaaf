"""The hidden tests of hw4: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from reference import attend, both, inputs, stored_as
from torch import randn

from autograder.testing import Expected, assert_matches, on_gpu

task, cases = pytest.mark.task, pytest.mark.parametrize


@task("layouts", weight=5, suspect="strides")
@cases("rows, cols", [(2, 2), (1031, 3), (3, 1031), (65, 129)])
def test_every_layout(student, rows, cols):
    """Tiny, tall and wide matrices, with gaps and broadcasts on either axis"""
    for x, stride in [
        (1e4 * torch.rand(2 * rows + 1, 3 * cols)[1::2, 2::3], (2 * cols + 1, 2)),
        (randn(rows, 1).expand(rows, cols), (2, 2 * rows + 3)),
        (randn(1, 1).expand(rows, cols), (cols, 1)),
        (randn(cols, rows + 5).T[5:], (1, rows)),
    ]:
        reference.check_copy(student, x, stride)


SHAPES = [(3, 2, 2, 64), (1, 1, 127, 128), (1, 1, 257, 64), (3, 7, 65, 64)]


@both(weight=2)
@cases("shape", [*SHAPES, on_gpu((1, 2, 2049, 64))])
def test_lengths(student, name, shape):
    """Lengths on each side of a tile's edge, and few or many heads"""
    attend(student, name, *inputs(*shape))


@both(weight=2)
def test_extreme_scores(student, name):
    """Scores that are huge, very negative, rising and falling"""
    n = 301
    q, k, v = torch.zeros(3, 1, 4, n, 64).half().unbind()
    q[..., 5] = 16
    k[0, 0, :, 5] = 100 + randn(n)
    k[0, 1, :, 5] = -100 + randn(n)
    k[0, 2, :, 5] = torch.linspace(-50, 50, n)
    k[0, 3, :, 5] = torch.linspace(50, -50, n)
    attend(student, name, q.clone(), k.clone(), (randn(v.shape) + 3).half())

    # Scores of ±12,800 pass float16's range before scaling, and beat a mask of -10,000.
    q = torch.full((1, 2, 150, 64), 40.0).half()
    k, v = -q, torch.full_like(q, 0.01)
    k[0, 1, 70:], v[0, 1, 70:] = 40, 1000
    # The keys that count have equal scores and values, so no rounding of a score can matter.
    value = reference.attention(q, k, v, causal=name == "attention_causal").value
    assert_matches(getattr(student, name)(q, k, v), Expected(value, value / 50, torch.float16))


@both(weight=2, suspect="precision")
def test_every_key(student, name):
    """Equal scores and large values, so that every key counts and float16 sums overflow"""
    n = 333
    q, k, _ = inputs(1, 1, n, 64)
    v = torch.zeros(1, 1, n, 64)
    v[0, 0, range(n), torch.arange(n) % 60] = 1000
    v[..., 60:] = 900 + torch.randint(100, (n, 4))
    attend(student, name, torch.zeros_like(q), k, v.half())


@both(weight=2, suspect="strides")
def test_own_strides(student, name):
    """Each input in a layout of its own: transposed, padded, and shared between heads"""
    q, k, v = inputs(2, 3, 150, 64)
    room = torch.full((2, 3, 153, 72), torch.nan).half()
    padded = room[:, :, 1:-2, 3:-5].copy_(v)
    attend(student, name, stored_as(q, [1, 0, 3, 2]), k[:, :1].expand(k.shape), padded)
    attend(student, name, q, stored_as(k, [0, 1, 3, 2]), stored_as(v, [3, 2, 0, 1]))
