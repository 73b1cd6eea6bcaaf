"""The usual mistakes in linear algebra."""

import test_linear_algebra as right
import torch
from guides import ANY_SHAPE, guide
from torch.nn import functional as F

AVERAGED = "The products are averaged, where their sum is asked for."


def by_row(starts, terms):
    return F.pad(terms.cumsum(0), (1, 0))[starts].diff()


def distances(points, centroids, power=2):
    return ((points[:, None] - centroids).abs() ** power).sum(2)


def clustered(points, centroids):
    """The right labels, and each cluster's sum and size."""
    labels = distances(points, centroids).argmin(1)
    members = F.one_hot(labels, len(centroids)).T.double()
    return labels, members @ points, members.sum(1, keepdim=True)


def with_labels(choose):
    return lambda points, centroids: (
        choose(points, centroids),
        right.kmeans_step(points, centroids)[1].value,
    )


def with_means(means):
    def mistake(points, centroids):
        labels, sums, counts = clustered(points, centroids)
        return labels, means(sums, counts, centroids)

    return mistake


def in_quarters(*args):
    """Then distances are exact, and no rounding decides a label."""
    return all(torch.equal(4 * x, (4 * x).round()) for x in args)


MULTIPLY = {
    "x and y are added, where their product is asked for.": lambda x, y: x + y,
    "x is multiplied by itself: its values stand where y's should.": lambda x, y: x * x,
    "y is multiplied by itself: its values stand where x's should.": lambda x, y: y * y,
}

DOT = {
    AVERAGED: lambda x, y: (x * y).mean(),
    "The result is the product of the two sums, not the sum of the products.": (
        lambda x, y: x.sum() * y.sum()
    ),
    "x[i] and y[i] are added, not multiplied.": lambda x, y: (x + y).sum(),
    "x is multiplied by itself: its values stand where y's should.": lambda x, y: x @ x,
}

MATVEC = {
    AVERAGED: lambda a, x: (a * x).mean(1),
    "a is read as if it were column-major, but it is row-major.": (
        lambda a, x: x @ a.reshape(len(x), -1)
    ),
    "x is left out: the result has the sums of a's rows.": lambda a, x: a.sum(1),
    "Row i is multiplied by x[i] throughout, where a[i, j] should be by x[j].": (
        lambda a, x: a.sum(1) * x[: len(a)]
    ),
}

SPMV = {
    "x is left out: the result has the sums of each row's values.": (
        lambda starts, columns, values, x: by_row(starts, values)
    ),
    "The values are left out: each entry counts as 1.": (
        lambda starts, columns, values, x: by_row(starts, x[columns])
    ),
    "x is looked up by an entry's place in its row, and should be by its column.": (
        lambda starts, columns, values, x: by_row(
            starts, values * torch.cat([x[:length] for length in starts.diff()])
        )
    ),
    "Each row also takes the entry at starts[i + 1], which belongs to a later row.": (
        lambda starts, columns, values, x: (
            by_row(starts, values * x[columns]) + F.pad(values * x[columns], (0, 1))[starts[1:]]
        )
    ),
}

BATCHED_MATMUL = {
    "Every product uses the first matrix of b.": lambda a, b: a @ b[:1],
    "Every product uses the first matrix of a.": lambda a, b: a[:1] @ b,
    "Every product is that of the first pair of matrices.": (
        lambda a, b: (a[:1] @ b[:1]).expand(len(a), -1, -1)
    ),
    "a's matrices are read as if they were column-major.": lambda a, b: a.view(a.mT.shape).mT @ b,
    "b's matrices are read as if they were column-major.": lambda a, b: a @ b.view(b.mT.shape).mT,
}

KMEANS = {
    "Of equally near centroids the last wins, and the first should.": with_labels(
        lambda p, c: len(c) - 1 - distances(p, c).flip(1).argmin(1)
    ),
    "Each point goes to its farthest centroid, not to its nearest.": with_labels(
        lambda p, c: distances(p, c).argmax(1)
    ),
    "The distances are sums of absolute differences, not of their squares.": with_labels(
        lambda p, c: distances(p, c, 1).argmin(1)
    ),
    "A cluster with no points moves to the origin, and should keep its centroid.": with_means(
        lambda sums, counts, old: sums / counts.clamp(min=1)
    ),
    "A cluster with no points becomes 0 / 0, and should keep its centroid.": with_means(
        lambda sums, counts, old: sums / counts
    ),
    "Each cluster's points are summed, but never divided by their number.": with_means(
        lambda sums, counts, old: torch.where(counts > 0, sums, old)
    ),
}

INVERSE = {
    "The result is the transpose of the inverse.": lambda a: a.inverse().mT,
    "The result is the identity: the left half of [a | I], or a right half that never changed.": (
        lambda a: torch.eye(a.shape[1]).expand_as(a)
    ),
    "Each element is inverted on its own, not the matrix as a whole.": lambda a: 1 / a,
    "The inverse's columns are out of order, as when rows are swapped in a but not in I.": (
        lambda a: a.inverse() @ torch.linalg.lu(a).P
    ),
    "Every result is the inverse of the first matrix.": lambda a: a[:1].inverse().expand_as(a),
}

GUIDES = {
    "multiply": guide(right.multiply, f"{ANY_SHAPE}, {ANY_SHAPE}", MULTIPLY),
    "dot": guide(right.dot, "n, n", DOT),
    "matvec": guide(right.matvec, "m n, n", MATVEC),
    "spmv": guide(right.spmv, "", SPMV),  # no slice of one CSR array agrees with the others
    "batched_matmul": guide(right.batched_matmul, "b m k, b k n", BATCHED_MATMUL),
    "kmeans_step": guide(right.kmeans_step, "n d, k d", KMEANS, in_quarters),
    "inverse": guide(
        right.inverse, "b n n", INVERSE, lambda a: (torch.linalg.cond(a) <= 100).all()
    ),
}
