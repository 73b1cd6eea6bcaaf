"""The drills in CUDA C++ that have no twin in Triton. The others share their twins' tests."""

import torch
from drills import cases, checker, extremes, task
from torch import randint, randn

from autograder.testing import Expected, U, on_gpu


def softmax(x):
    """Besides the sum, an exponential is off by a few U of its argument, and may flush to 0."""
    value, drop = x.softmax(1), x.amax(1, keepdim=True) - x
    return Expected(value, (4 * x.shape[1] + 8 * drop + 64) * U * value + 2.0**-120)


def histogram(values, bins):
    counted = values[(values >= 0) & (values < bins)].long()
    return Expected(counted.bincount(minlength=bins), 0, torch.int32, "counts")


check = checker(softmax, histogram)


@task("softmax_cuda")
@cases("shape", [(4, 32), (3, 2), (37, 1001), on_gpu((1001, 3001))])
def test_softmax(student, shape):
    """Rows as long as a warp, shorter and longer"""
    check(student, "softmax_cuda", 3 * randn(shape))


@task("softmax_cuda", suspect="overflow")
def test_large_values(student):
    """Values whose exponentials overflow"""
    check(student, "softmax_cuda", extremes(9, 70))


@task("softmax_cuda", suspect="initial_max")
def test_negative_rows(student):
    """Rows whose values are all very negative"""
    check(student, "softmax_cuda", randn(5, 19) - 9000)


def integers(low, high, n):
    return randint(low, high, (n,), dtype=torch.int32)


@task("histogram_cuda")
@cases("n, bins", [(256, 16), (3, 2), (10_007, 4096), on_gpu(3_000_017, 1000)])
def test_histogram(student, n, bins):
    """Few bins and many, for one block of values and for several"""
    check(student, "histogram_cuda", integers(0, bins, n), bins)


@task("histogram_cuda")
@cases("bins", [37, 4096])
def test_outside_the_bins(student, bins):
    """Values below 0, equal to the number of bins, and far above it"""
    values = integers(-3, bins + 3, 1001)
    values[:4] = torch.tensor([-1, bins, -10_000, 10_000])
    check(student, "histogram_cuda", values, bins)


@task("histogram_cuda")
@cases("n", [on_gpu((1 << 24) + 1)])
def test_one_crowded_bin(student, n):
    """More values in one bin than float32 can count"""
    check(student, "histogram_cuda", torch.full((n,), 5, dtype=torch.int32), 8)
