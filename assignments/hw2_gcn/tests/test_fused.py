"""The public tests of fused_kernels.py."""

import pytest
import reference
import torch
from reference import exactly, integers
from torch import float16, float32, randn

from autograder.testing import assert_matches, blank, on_gpu, probe, spot_check

task, cases = pytest.mark.task, pytest.mark.parametrize

SIDE = 1 << 15  # the longest


def multiply(student, m, n, k, dtype):
    a, b = randn(m, k).to(dtype), randn(k, n).to(dtype)
    assert_matches(student.matmul_relu(a, b), reference.matmul_relu(a, b))


@task("matmul_relu", weight=2)
@cases("dtype", [float16, float32])
def test_matmul_relu(student, dtype):
    """Squares of whole tiles, in float16 and float32"""
    reference.require_fused_matmul(student, dtype)
    for _ in range(2):
        multiply(student, 256, 256, 256, dtype)


@task("matmul_relu", suspect="axes")
@cases("m, n, k", [(256, 512, 128), (512, 128, 256)])
def test_matmul_relu_oblong(student, m, n, k):
    """Three different sizes"""
    reference.require_fused_matmul(student, float16)
    multiply(student, m, n, k, float16)


@task("matmul_relu", weight=2, suspect="padding")
@cases("dtype", [float16, float32])
def test_matmul_relu_ragged(student, dtype):
    """Sizes that are not multiples of the tile"""
    reference.require_fused_matmul(student, dtype)
    multiply(student, 150, 70, 99, dtype)


@task("matmul_relu")
@cases("m, n, k", [(64, 64, 64), on_gpu(2064, 2320, 1040), on_gpu(4100, 272, 128)])
def test_matmul_relu_large(student, m, n, k):
    """The largest products, which must also fit the card's shared memory"""
    for dtype in (float32, float16):
        reference.require_fused_matmul(student, dtype)
        for side, inner in [(SIDE, SIDE), (3, SIDE - 1)]:
            a, b = blank(side, inner, dtype=dtype), blank(inner, side, dtype=dtype)
            spot_check(student.matmul_relu, a, b, reads_all=True)
    multiply(student, m, n, k, float16)


@task("relu_max_pool")
@cases("shape", [(64, 64), (1333, 37), (5, 700), on_gpu((10000, 1001))])
def test_relu_max_pool(student, shape):
    """Columns with positive values, with ties and with nothing positive"""
    for step in (0.5, 2.0**-20):
        x = (randn(shape) / 4 / step).round() * step
        x[:, ::3] = -1 - torch.rand(shape[0], 1)
        x[1, ::6], x[-1, ::6] = -0.0, 0.0
        assert_matches(student.relu_max_pool(x), reference.max_pool(x.relu()))


@task("relu_max_pool")
def test_relu_max_pool_fused(student):
    """No buffer holds N × C values, and the largest inputs work"""
    used = probe(student.relu_max_pool, blank(4096, 512))
    reference.require_fused(used, launches=3, result=512, intermediate=4096 * 512)
    for shape in [(SIDE, SIDE), (SIDE, 16), (16, SIDE)]:
        spot_check(student.relu_max_pool, blank(*shape), reads_all=True)


@task("gcn_layer")
@cases("n, f, g", [(64, 64, 64), (150, 7, 40), (33, 100, 131)])
def test_gcn_layer(student, n, f, g):
    """Graphs and layers of several sizes"""
    a, h, w = torch.rand(n, n) / n, randn(n, f), randn(f, g)
    assert_matches(student.gcn_layer(a, h, w), reference.gcn_layer(a, h, w))
    a, h, w = (integers(*tensor.shape, high=2) for tensor in (a, h, w))
    assert_matches(student.gcn_layer(a, h, w), exactly(reference.gcn_layer(a, h, w)))


@task("gcn_layer")
def test_gcn_layer_fused(student):
    """One launch, and no buffer for either product, up to the largest sizes"""
    used = probe(student.gcn_layer, blank(512, 512), blank(512, 64), blank(64, 64))
    reference.require_fused(used, launches=1, result=512 * 64, intermediate=512 * 64)
    for n, f, g in [(SIDE, SIDE, SIDE), (SIDE, 16, 16), (16, SIDE, 16)]:
        spot_check(student.gcn_layer, blank(n, n), blank(n, f), blank(f, g), reads_all=True)


@task("matmul_max_pool")
@cases("m, n, k", [(128, 128, 64), (333, 37, 50), (9, 300, 7), (700, 20, 3)])
def test_matmul_max_pool(student, m, n, k):
    """Whole numbers, with ties and with columns that are all negative"""
    for _ in range(2):
        a, b = integers(m, k, high=3).abs(), integers(k, n, high=3)
        b[:, ::3] = -b[:, ::3].abs()
        b[:, 1] = -0.0
        assert_matches(student.matmul_max_pool(a, b), reference.max_pool(a @ b))


@task("matmul_max_pool")
def test_matmul_max_pool_fused(student):
    """At most two launches, and no buffer holds M × N values, up to the largest sizes"""
    used = probe(student.matmul_max_pool, blank(2048, 64), blank(64, 256))
    reference.require_fused(used, launches=2, result=256, intermediate=2048 * 256)
    for m, n, k in [(SIDE, SIDE, SIDE), (16, 16, SIDE)]:
        spot_check(student.matmul_max_pool, blank(m, k), blank(k, n), reads_all=True)
