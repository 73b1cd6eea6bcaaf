"""The public tests of relu_kernel.py."""

import pytest
import reference
from torch import randn

from autograder.testing import assert_matches, blank, on_gpu, spot_check

task, cases = pytest.mark.task, pytest.mark.parametrize

LARGEST = blank(1 << 30)


@task("relu_forward", weight=2)
def test_forward(student):
    """A size that is a multiple of the block"""
    for _ in range(2):
        x = randn(64, 64)
        assert_matches(student._relu_triton_forward(x), reference.relu(x))


@task("relu_forward", weight=3, suspect="padding")
@cases("shape", [(200,), (37, 101), on_gpu((2001, 1003))])
def test_forward_ragged(student, shape):
    """A size that is not a multiple of the block, and the largest size"""
    x = randn(shape)
    assert_matches(student._relu_triton_forward(x), reference.relu(x))
    if shape == (37, 101):  # after the small cases, whose failures are easier to read
        spot_check(student._relu_triton_forward, LARGEST, reads_all=True)


@task("relu_backward", weight=2)
def test_backward(student):
    """A size that is a multiple of the block"""
    for _ in range(2):
        x, grad = randn(64, 64), randn(64, 64)
        assert_matches(student._relu_triton_backward(x, grad), reference.relu_backward(x, grad))


@task("relu_backward", weight=2, suspect="padding")
@cases("shape", [(200,), (37, 101), on_gpu((2001, 1003))])
def test_backward_ragged(student, shape):
    """A size that is not a multiple of the block, and the largest size"""
    x, grad = randn(shape), randn(shape)
    assert_matches(student._relu_triton_backward(x, grad), reference.relu_backward(x, grad))
    if shape == (37, 101):  # after the small cases, whose failures are easier to read
        spot_check(student._relu_triton_backward, LARGEST, LARGEST, reads_all=True)


@task("relu_backward", suspect="boundary")
def test_backward_at_zero(student):
    """The gradient at zero is zero"""
    x, grad = randn(1024).round(), randn(1024)  # rounding gives both 0.0 and -0.0
    assert_matches(student._relu_triton_backward(x, grad), reference.relu_backward(x, grad))
