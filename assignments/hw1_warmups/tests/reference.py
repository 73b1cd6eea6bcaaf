"""Each task's answer in float64, with the bound that float32 rounding can reach.

One operation is off by at most U of its result, and a sum of n terms, in any order, by at most
n * U of the sum of their magnitudes.
"""

import torch

from autograder.testing import Expected, U


def add(x, const_val):
    return Expected(x.double() + const_val, 4 * U * (x.double().abs() + abs(const_val)))


def outer_add(x, y):
    x, y = x.double()[None, :], y.double()[:, None]
    return Expected(x + y, 4 * U * (x.abs() + y.abs()))


def mul_relu(x, y):
    product = x.double()[None, :] * y.double()[:, None]
    return Expected(product.relu(), 4 * U * product.abs())


def mul_relu_back(x, y, dz):
    x, y = x.double()[None, :], y.double()[:, None]
    terms = (x * y > 0) * y * dz.double()
    return Expected(terms.sum(0), (len(y) + 4) * U * terms.abs().sum(0))


def row_sum(x):
    return Expected(x.double().sum(1), (x.shape[1] + 4) * U * x.double().abs().sum(1))


def _weights(scores):
    """The softmax, and a bound on each weight's error.

    An exponent's absolute error is the weight's relative one, and scaling by log2(e) rounds a
    score at its own magnitude. The rest allows for the sum, and for a GPU's approximate exp2.
    """
    weights = scores.softmax(-1)
    largest = scores.amax(-1, keepdim=True).abs()
    return weights, weights * U * (
        4 * (scores.abs() + largest) + 4 * largest + 2 * scores.shape[-1] + 1024
    )


def softmax(x):
    weights, error = _weights(x.double())
    return Expected(weights, error + 2.0**-30)


def attention(q, k, v):
    weights, error = _weights(q.double()[:, None] * k.double()[None, :])
    return Expected(weights @ v.double(), 2 * (error + 2.0**-30) @ v.double().abs())


def exactly(expected, roundings=0):
    """For inputs on which float32 makes no error, beyond this many last roundings."""
    return Expected(
        expected.value, roundings * U * expected.value.abs() + 2.0**-100 * bool(roundings)
    )


def integers(*shape, high):
    """Positive whole numbers, so that float32 sums them exactly and every one of them counts."""
    return torch.randint(1, high, shape).float()


def edges(length):
    """Both ends, and each side of every likely tile's edge."""
    places = {0, length - 1, *(2**power + side for power in range(4, 15) for side in (-1, 0))}
    return sorted(place for place in places if place < length)
