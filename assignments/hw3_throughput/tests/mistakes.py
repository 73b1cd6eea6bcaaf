"""Each task's usual mistakes. When a wrong result equals one of them, its sentence is shown.

Seeded dropout has no guide, since any sound generator's choices are right.
"""

import math

import reference
import torch
from torch.nn import functional as F

from autograder.testing import Guide


def two_or_more(*args):
    return all(min(arg.shape) >= 2 for arg in args if torch.is_tensor(arg))


def contiguous(*args):
    return two_or_more(*args) and all(arg.is_contiguous() for arg in args if torch.is_tensor(arg))


def lowered(x):
    return x - x.amax(1, keepdim=True)


def with_zeros(x):
    """Each row, padded to a power of two."""
    return F.pad(x, (0, 2 ** (x.shape[1] - 1).bit_length() - x.shape[1]))


def as_row_major(x):
    return x.as_strided(x.shape, (x.shape[1], 1))


def as_column_major(x):
    return x.as_strided(x.shape, (1, len(x)))


VECTOR_ADD = {
    "y is left out: the result is x.": lambda x, y: x,
    "x is left out: the result is y.": lambda x, y: y,
    "x is added to itself: its values stand where y's should.": lambda x, y: x + x,
    "y is added to itself: its values stand where x's should.": lambda x, y: y + y,
    "y is subtracted, not added.": lambda x, y: x - y,
    "x and y are multiplied, where their sum is asked for.": lambda x, y: x * y,
}

SOFTMAX = {
    "The lanes past a row's end count as zeros of x, and so take a share of the weight.": (
        lambda x: with_zeros(x).softmax(1)[:, : x.shape[1]]
    ),
    "The exponentials are base 2: exp2 needs its argument multiplied by log2(e).": (
        lambda x: (x * math.log(2)).softmax(1)
    ),
    "The exponents are log2(e) times too large: that factor belongs once, and with exp2.": (
        lambda x: (x / math.log(2)).softmax(1)
    ),
    "The exponentials are never divided by their row's sum.": lambda x: lowered(x).exp(),
    "The softmax runs down the columns, not along the rows.": lambda x: x.softmax(0),
    "The maximum is subtracted in the sum, but not in the numerator.": (
        lambda x: x.exp() / lowered(x).exp().sum(1, keepdim=True)
    ),
    "The maximum is subtracted in the numerator, but not in the sum.": (
        lambda x: lowered(x).exp() / x.exp().sum(1, keepdim=True)
    ),
    "The exponents have the wrong sign, so the smallest element gets the most weight.": (
        lambda x: (-x).softmax(1)
    ),
    "The result is the logarithm of the softmax.": lambda x: x.log_softmax(1),
}

MATMUL = {
    "a is read as if it were row-major, which its strides say it is not.": (
        lambda a, b: as_row_major(a) @ b
    ),
    "b is read as if it were row-major, which its strides say it is not.": (
        lambda a, b: a @ as_row_major(b)
    ),
    "a is read as if it were column-major: its strides are ignored, or have changed places.": (
        lambda a, b: as_column_major(a) @ b
    ),
    "b is read as if it were column-major: its strides are ignored, or have changed places.": (
        lambda a, b: a @ as_column_major(b)
    ),
    "The product is b @ a, not a @ b.": lambda a, b: b @ a,
    "a and b are multiplied element by element, not as matrices.": lambda a, b: a * b,
    "Negative results become 0, but this product has no ReLU.": lambda a, b: (a @ b).relu(),
}

DROPOUT = {
    "What is kept is not scaled: it is never divided by 1 - p.": lambda x, keep, p: x * keep,
    "What is kept is multiplied by 1 - p, and should be divided by it.": (
        lambda x, keep, p: x * keep * (1 - p)
    ),
    "What is kept is divided by p, but p is the share that is dropped.": (
        lambda x, keep, p: x * keep / p
    ),
    "The mask is reversed: the elements to keep are the ones dropped.": (
        lambda x, keep, p: x * ~keep / (1 - p)
    ),
    "Nothing is dropped: the mask has no effect.": lambda x, keep, p: x / (1 - p),
    "The elements to drop keep their value, where they should become 0.": (
        lambda x, keep, p: torch.where(keep, x / (1 - p), x)
    ),
    "What is kept is x - p, as when 1 - p has no brackets around it.": (
        lambda x, keep, p: (x - p) * keep
    ),
}

GUIDES = {
    "vector_add": Guide(reference.vector_add, "n, n", VECTOR_ADD, contiguous),
    "fused_softmax": Guide(reference.softmax, "rows columns", SOFTMAX, contiguous),
    "matmul": Guide(reference.matmul, "m k, k n", MATMUL, two_or_more),
    "matmul_fp8": Guide(reference.matmul, "m k, k n", MATMUL, two_or_more),
    "dropout_mask": Guide(reference.dropout, "n, n, _", DROPOUT, contiguous),
}
