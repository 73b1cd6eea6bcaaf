"""The hidden tests of matmul_relu: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from reference import exactly, integers
from torch import float16, float32, randn

from autograder.testing import assert_matches

task, cases = pytest.mark.task, pytest.mark.parametrize


@task("matmul_relu", weight=2)
@cases("dtype", [float16, float32])
def test_shapes(student, dtype):
    """Tiny, very tall, very wide and ragged products, in which every term counts"""
    reference.require_fused_matmul(student, dtype)
    for m, n, k in [(2, 2, 2), (2333, 5, 3), (3, 531, 33), (273, 259, 131), (273, 259, 131)]:
        a, b = integers(m, k, high=3, dtype=dtype), integers(k, n, high=3, dtype=dtype)
        assert_matches(student.matmul_relu(a, b), exactly(reference.matmul_relu(a, b)))


@task("matmul_relu", weight=2, suspect="precision")
def test_long_sums(student):
    """Long sums whose running total float16 could not hold exactly"""
    reference.require_fused_matmul(student, float16)
    half = torch.randint(9, 16, (18, 777))
    a = torch.cat([half, half], dim=1).half()
    rising = torch.randint(9, 16, (777, 21))
    b = torch.cat([rising, -rising]).half()
    b[:40] += 1  # the two halves cancel, but for this
    assert_matches(student.matmul_relu(a, b), exactly(reference.matmul_relu(a, b)))


@task("matmul_relu", weight=2, suspect="precision")
def test_float32_range(student):
    """Float32 values and results far outside float16's range"""
    reference.require_fused_matmul(student, float32)
    for scale in (2000, 1e-9):
        a, b = (scale * randn(37, 45)).clamp(-1e4, 1e4), (2000 * randn(45, 29)).clamp(-1e4, 1e4)
        assert_matches(student.matmul_relu(a, b), reference.matmul_relu(a, b))
