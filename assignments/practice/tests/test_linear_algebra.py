"""Linear algebra."""

import torch
from drills import (
    MATRICES,
    MOST,
    SIDE,
    cases,
    check_at_size,
    checker,
    each,
    sum_of_products,
    task,
    twin,
    whole,
)
from torch import rand, randn, randperm

from autograder.testing import Expected, U, blank, on_gpu


def multiply(x, y):
    return Expected(x * y, 4 * U * (x * y).abs())


def dot(x, y):
    return sum_of_products(torch.dot, x, y, len(x))


def matvec(a, x):
    return sum_of_products(torch.mv, a, x, len(x))


def batched_matmul(a, b):
    return sum_of_products(torch.bmm, a, b, a.shape[2])


def spmv(starts, columns, values, x):
    lengths = starts.diff().long()

    def product(values, x):
        rows = torch.repeat_interleave(lengths)
        return x.new_zeros(len(lengths)).index_add(0, rows, values * x[columns])

    return sum_of_products(product, values, x, lengths)


def kmeans_step(points, centroids):
    labels = ((points[:, None] - centroids) ** 2).sum(2).argmin(1)
    members = (labels == torch.arange(len(centroids))[:, None]).double()
    counts = members.sum(1, keepdim=True)
    means = torch.where(counts > 0, members @ points / counts, centroids)
    bound = 8 * U * (members @ points.abs() / 4 + means.abs() + centroids.abs())
    return Expected(labels, 0, torch.int64, "labels"), Expected(means, bound, name="new_centroids")


def inverse(a):
    """With pivoting, the error is that of N roundings, magnified by the condition number."""
    value = torch.linalg.inv(a)
    size = torch.linalg.cond(a) * torch.linalg.matrix_norm(value, 2)
    return Expected(value, 8 * (a.shape[1] + 4) * U * size[:, None, None])


check = checker(multiply, dot, matvec, batched_matmul, spmv, kmeans_step, inverse)


def sparse(fill, lengths, n):
    columns = torch.cat([randperm(n)[:length].sort().values for length in lengths])
    starts = torch.tensor([0, *lengths]).cumsum(0)
    return starts.int(), columns.int(), fill(len(columns)), fill(n)


def shuffled_lengths(m, n):
    """Their sum is fixed, so that a second call has the same shapes."""
    return torch.linspace(n // 2, n - 1, m).int()[randperm(m)].tolist()


def clusters(fill, n, k, d):
    """Coordinates are quarters, so distances are exact and no rounding decides a label."""
    return (4 * fill(n, d)).round() / 4, (4 * fill(k, d)).round() / 4


def invertible(fill, batch, n):
    """Two rotations around a stretch of up to 4, which is then the condition number."""
    left, right = torch.linalg.qr(fill(2, batch, n, n)).Q
    return (((left * (1 + 3 * rand(batch, 1, n))) @ right).contiguous(),)


# The maker of the inputs, which takes a source of values; the sizes to try; one for a GPU.
INPUTS = {
    "multiply": (
        lambda fill, *shape: (fill(*shape), fill(*shape)),
        [(4096,), (3,), (3, 7, 431)],
        (1001, 3001),
    ),
    "dot": (lambda fill, n: (fill(n), fill(n)), [(64,), (3,), (10_007,)], (50_021,)),
    "matvec": (
        lambda fill, m, n: (fill(m, n), fill(n)),
        [(8, 64), (37, 3), (3, 2500)],
        (1001, 3001),
    ),
    "spmv": (
        lambda fill, m, n: sparse(fill, shuffled_lengths(m, n), n),
        [(11, 9), (37, 90), (3, 1200)],
        (3001, 301),
    ),
    "batched_matmul": (
        lambda fill, batch, m, k, n: (fill(batch, m, k), fill(batch, k, n)),
        [(3, 5, 7, 9), (2, 131, 3, 5), (2, 3, 70, 131)],
        (5, 301, 515, 259),
    ),
    "kmeans_step": (clusters, [(50, 4, 2), (301, 7, 5), (20, 37, 64)], (20_011, 37, 19)),
    "inverse": (invertible, [(3, 2), (3, 11), (2, 33)], (301, 64)),
}


@each([*INPUTS, "multiply_cuda", "dot_cuda", "batched_matmul_cuda"])
@cases("large", [False, on_gpu(True)])
def test_values(student, drill, large):
    """Ordinary values, in small shapes and in ones that span several tiles"""
    make, sizes, gpu_size = INPUTS[twin(drill)]
    for size in [gpu_size] if large else [sizes[0], *sizes]:
        check(student, drill, *make(randn, *size))


@each(
    ["dot", "matvec", "spmv", "batched_matmul", "dot_cuda", "batched_matmul_cuda"],
    suspect="precision",
)
@cases("large", [False, on_gpu(True)])
def test_exact(student, drill, large):
    """Whole numbers, which float32 sums exactly"""
    make, sizes, gpu_size = INPUTS[twin(drill)]
    check(student, drill, *make(whole, *(gpu_size if large else sizes[-1])))


@task("dot_cuda", suspect="accumulate")
@cases("n", [on_gpu(5_000_011)])
def test_long_vectors(student, n):
    """Vectors with far more elements than a GPU has threads"""
    check(student, "dot_cuda", whole(n, high=3), whole(n, high=3))


@task("spmv")
def test_empty_rows(student):
    """Rows with no entries, first, last and in between"""
    for longest in (2100, 70):
        check(student, "spmv", *sparse(randn, [0, 3, 0, 0, longest, 1, 0], 2500))


@task("kmeans_step", suspect="ties")
def test_equally_near(student):
    """Points that are equally near to two centroids"""
    centroids = torch.tensor([[2.0, 0], [-2, 0], [0, 2], [0, -2]])
    points = torch.cartesian_prod(torch.arange(-3.0, 4), torch.arange(-3.0, 4))
    check(student, "kmeans_step", points, centroids)


@task("kmeans_step")
def test_far_from_the_origin(student):
    """Near points far from the origin, where |p|² - 2 p·c + |c|² cancels to noise"""
    points, centroids = clusters(randn, 50, 7, 5)
    check(student, "kmeans_step", points + 5000, centroids + 5000)


@task("kmeans_step")
def test_empty_clusters(student):
    """A cluster with no point keeps its centroid, and one with a single point moves to it"""
    points, centroids = clusters(randn, 50, 7, 5)
    centroids[0], centroids[3], centroids[-1], points[9] = 40, 20, -40, 21
    check(student, "kmeans_step", points, centroids)


@task("inverse")
def test_pivots(student):
    """Diagonals that hold zeros or tiny values, where the best pivot may be negative"""
    a = -torch.eye(11).roll(1, 0) * (1 + rand(4, 11, 1))
    a[1] += 1e-7 * rand(11, 11)
    a[2:] += 0.03 * randn(2, 11, 11) * (1 - torch.eye(11))
    a[3, 0, 0] = 1e-7
    check(student, "inverse", a)


@task("inverse")
def test_used_rows(student):
    """A column whose largest entry is in a row that has already given a pivot"""
    a = torch.eye(3) + torch.tensor([3.0, -4])[:, None, None] * torch.ones(2).diag(1)
    check(student, "inverse", a * torch.tensor([1, 1, 0.75]))


def full_rows(m, length):
    starts = torch.arange(m + 1, dtype=torch.int32) * length
    return starts, blank(m * length, dtype=torch.int32), blank(m * length), blank(SIDE)


LARGEST = {
    "multiply": [(blank(MOST), blank(MOST))],
    "dot": [(blank(MOST), blank(MOST))],
    "matvec": [(blank(m, n), blank(n)) for m, n in MATRICES],
    "spmv": [full_rows(*shape) for shape in MATRICES],
    "batched_matmul": [
        (blank(batch, m, k), blank(batch, k, n))
        for batch, m, k, n in [
            (SIDE, 64, 64, 64),
            (2, SIDE, 4096, 4096),
            (2, 4096, 4096, SIDE),
            (2, 16, SIDE, 16),
        ]
    ],
    "kmeans_step": [(blank(1_000_000, 64), blank(256, 64))],
    "inverse": [(blank(SIDE, 64, 64),)],
}


@each(INPUTS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, LARGEST[drill])
