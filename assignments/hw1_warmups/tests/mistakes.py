"""Each task's usual mistakes. When a wrong result equals one of them, its sentence is shown."""

import math

import reference
import torch

from autograder.testing import Guide

LN_2 = math.log(2)
BASE_2 = "The exponentials are base 2: exp2 needs its argument multiplied by log2(e)."
TOO_STEEP = "The exponents are log2(e) times too large: that factor belongs once, and with exp2."
TOO_FLAT = "The exponents are ln(2)² times the right ones, as when exp2 gets ln 2 for log2(e)."


def two_or_more(*args):
    return all(min(arg.shape) >= 2 for arg in args if torch.is_tensor(arg))


def powers_of_two(*args):
    lengths = [len(arg) for arg in args if torch.is_tensor(arg)]
    return two_or_more(*args) and all(length.bit_count() == 1 for length in lengths)


def lowered(x):
    return x - x.amax(1, keepdim=True)


def passing(x, y):
    return x * y[:, None] > 0


def attend(scores, v):
    return scores.softmax(1) @ v


ADD = {
    "The constant is never added: the result is x itself.": lambda x, c: x,
    "The constant is subtracted, not added.": lambda x, c: x - c,
    "x is multiplied by the constant, where their sum is asked for.": lambda x, c: x * c,
    "The constant is added twice.": lambda x, c: x + 2 * c,
    "The constant loses its fraction before it is added.": lambda x, c: x + int(c),
    "10 is added, whatever const_val is.": lambda x, c: x + 10,
    "Every element is the constant alone: x is left out.": lambda x, c: torch.full_like(x, c),
    "The constant is added to each element's offset, not to its value in x.": (
        lambda x, c: torch.arange(len(x)) + c
    ),
    "Every element is x's first one plus the constant.": lambda x, c: x[0].expand_as(x) + c,
}

OUTER_ADD = {
    "The result is laid out as (N0, N1), but x should run along a row and y down a column.": (
        lambda x, y: (x[:, None] + y).reshape(len(y), -1)
    ),
    "x and y both run along the rows, so every row is x[j] + y[j].": (
        lambda x, y: (x + y).expand(len(y), -1)
    ),
    "x and y both run down the columns, so every column is x[i] + y[i].": (
        lambda x, y: (x + y)[:, None].expand(-1, len(x))
    ),
    "x and y are multiplied, where their sum is asked for.": lambda x, y: x * y[:, None],
    "y is left out: every row is x.": lambda x, y: x.expand(len(y), -1),
    "x is left out: every column is y.": lambda x, y: y[:, None].expand(-1, len(x)),
    "x is added to itself: its values stand where y's should.": lambda x, y: x + x[: len(y), None],
}

MUL_RELU = {
    "The ReLU is missing: negative products are kept.": lambda x, y: x * y[:, None],
    "x and y are added, where their product is asked for.": lambda x, y: (x + y[:, None]).relu(),
    "The ReLU is applied to x and y apart, so two negative factors give 0.": (
        lambda x, y: x.relu() * y.relu()[:, None]
    ),
    "The ReLU is applied to x alone, not to the product.": lambda x, y: x.relu() * y[:, None],
    "The ReLU is applied to y alone, not to the product.": lambda x, y: x * y.relu()[:, None],
    "The ReLU is the wrong way round: it keeps the negative products.": (
        lambda x, y: (x * y[:, None]).clamp(max=0)
    ),
    "Negative products change sign, where they should become 0.": (
        lambda x, y: (x * y[:, None]).abs()
    ),
    "The result is laid out as (N0, N1), but x should run along a row and y down a column.": (
        lambda x, y: (x[:, None] * y).relu().reshape(len(y), -1)
    ),
    "x and y both run along the rows, so every row holds the products x[j] y[j].": (
        lambda x, y: (x * y).relu().expand(len(y), -1)
    ),
}

MUL_RELU_BACK = {
    "The ReLU's mask is missing: negative products pass their gradient too.": (
        lambda x, y, dz: y @ dz
    ),
    "Products of exactly zero pass their gradient, and should pass none.": (
        lambda x, y, dz: y @ ((x * y[:, None] >= 0) * dz)
    ),
    "The mask looks at the sign of x alone, not at that of the product.": (
        lambda x, y, dz: y @ ((x > 0) * dz)
    ),
    "The mask looks at the sign of y alone, not at that of the product.": (
        lambda x, y, dz: y.relu() @ dz
    ),
    "The mask is reversed: it is the negative products that pass their gradient.": (
        lambda x, y, dz: y @ (passing(-x, y) * dz)
    ),
    "The terms lack their factor y[i], the product's derivative with respect to x.": (
        lambda x, y, dz: (passing(x, y) * dz).sum(0)
    ),
    "The terms have the factor x[j], but the product's derivative with respect to x is y[i].": (
        lambda x, y, dz: x * (passing(x, y) * dz).sum(0)
    ),
    "The terms lack their factor dz[i, j].": lambda x, y, dz: (passing(x, y) * y[:, None]).sum(0),
    "The terms are summed along each row of dz, but dx[j] is a sum down column j.": (
        lambda x, y, dz: y * (passing(x, y) * dz).sum(1)
    ),
    "dz is read as if its shape were (N0, N1), but it is (N1, N0).": (
        lambda x, y, dz: y @ (passing(x, y) * dz.reshape(len(x), -1).T)
    ),
}

ROW_SUM = {
    "The rows are averaged, where their sum is asked for.": lambda x: x.mean(1),
    "The sums run down the columns, not along the rows.": lambda x: x.sum(0)[: len(x)],
    "Each result is its row's maximum, not its sum.": lambda x: x.amax(1),
    "Every result is the sum of the whole tensor, not of one row.": (
        lambda x: x.sum().expand(len(x))
    ),
    "Every result is the sum of the first row.": lambda x: x[0].sum().expand(len(x)),
    "Each row's last element is left out of its sum.": lambda x: x[:, :-1].sum(1),
    "x is read as if its shape were (T, N0), but it is (N0, T).": (
        lambda x: x.reshape(-1, len(x)).sum(0)
    ),
}

SOFTMAX = {
    BASE_2: lambda x: (x * LN_2).softmax(1),
    TOO_STEEP: lambda x: (x / LN_2).softmax(1),
    TOO_FLAT: lambda x: (x * LN_2**2).softmax(1),
    "The exponentials are never divided by their row's sum.": lambda x: lowered(x).exp(),
    "The softmax runs down the columns, not along the rows.": lambda x: x.softmax(0),
    "The maximum is subtracted in the sum, but not in the numerator.": (
        lambda x: x.exp() / lowered(x).exp().sum(1, keepdim=True)
    ),
    "The maximum is subtracted in the numerator, but not in the sum.": (
        lambda x: lowered(x).exp() / x.exp().sum(1, keepdim=True)
    ),
    "The numerator's exponential is base 2, while those in the sum are base e.": (
        lambda x: lowered(x).exp2() / lowered(x).exp().sum(1, keepdim=True)
    ),
    "The exponentials in the sum are base 2, while the numerator's is base e.": (
        lambda x: lowered(x).exp() / lowered(x).exp2().sum(1, keepdim=True)
    ),
    "The exponents have the wrong sign, so the smallest element gets the most weight.": (
        lambda x: (-x).softmax(1)
    ),
}

ATTENTION = {
    BASE_2: lambda q, k, v: attend(q.outer(k) * LN_2, v),
    TOO_STEEP: lambda q, k, v: attend(q.outer(k) / LN_2, v),
    TOO_FLAT: lambda q, k, v: attend(q.outer(k) * LN_2**2, v),
    "The weighted sum is never divided by the sum of the weights.": (
        lambda q, k, v: lowered(q.outer(k)).exp() @ v
    ),
    "The weights sum to 1 over the queries, where they should over the keys.": (
        lambda q, k, v: q.outer(k).softmax(0) @ v
    ),
    "q and k have changed places: the scores are k[i] q[j].": lambda q, k, v: attend(k.outer(q), v),
    "The scores are sums of q[i] and k[j], or k[j] alone, where products are asked for.": (
        lambda q, k, v: attend(q[:, None] + k, v)
    ),
    "The scores are divided by √T, but this task's scores have no scale.": (
        lambda q, k, v: attend(q.outer(k) / len(k) ** 0.5, v)
    ),
    "The result is v itself, as when v runs along the queries and not along the keys.": (
        lambda q, k, v: v
    ),
    "The weights are applied to k, where they should be to v.": (
        lambda q, k, v: attend(q.outer(k), k)
    ),
}

GUIDES = {
    "task01": Guide(reference.add, "n0, _", ADD, powers_of_two),
    "task02": Guide(reference.add, "n0, _", ADD, two_or_more),
    "task03": Guide(reference.outer_add, "n0, n1", OUTER_ADD, powers_of_two),
    "task04": Guide(reference.outer_add, "n0, n1", OUTER_ADD, two_or_more),
    "task05": Guide(reference.mul_relu, "n0, n1", MUL_RELU, two_or_more),
    "task06": Guide(reference.mul_relu_back, "n0, n1, n1 n0", MUL_RELU_BACK, two_or_more),
    "task07": Guide(reference.row_sum, "n0 t", ROW_SUM, two_or_more),
    "task08": Guide(reference.softmax, "n0 t", SOFTMAX, two_or_more),
    "task09": Guide(reference.attention, "t, t, t", ATTENTION, two_or_more),
}
