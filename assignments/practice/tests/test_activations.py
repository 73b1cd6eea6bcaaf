"""Activations. A row in ACTIVATIONS tests a new one."""

import torch
from drills import MOST, cases, check_at_size, each, entry, extremes, in_float64, pointwise_bound
from torch import randn
from torch.nn import functional as F

from autograder.testing import Expected, assert_matches, blank, on_gpu

# The formula, and then the values to try for its parameter if it has one.
ACTIVATIONS = {
    "leaky_relu": (F.leaky_relu, 0.01, 2.5),
    "relu_squared": (lambda x: x.relu() ** 2,),
    "silu": (F.silu,),
    "scaled_tanh": (lambda x, alpha: torch.tanh(alpha * x), 0.7, -3.0),
    "elu": (F.elu, 1.0, 0.3),
    "selu": (F.selu,),
    "elish": (lambda x: F.elu(x) * x.sigmoid(),),
    "gelu_erf": (F.gelu,),
    "gelu_tanh": (lambda x: F.gelu(x, approximate="tanh"),),
    "mish": (F.mish,),
}


def check(student, drill, x):
    formula, *parameters = ACTIVATIONS[drill]
    for args in [(x, parameter) for parameter in parameters] or [(x,)]:
        y = formula(*in_float64(args))
        assert_matches(entry(student, drill)(*args), Expected(y, pointwise_bound(x, y)))


@each(ACTIVATIONS)
@cases("shapes", [[(4096,), (4096,), (3,), (3, 7, 431)], on_gpu([(1001, 3001)])])
def test_values(student, drill, shapes):
    """Ordinary values, in whole blocks and in partial ones"""
    for shape in shapes:
        check(student, drill, 3 * randn(shape))


@each(ACTIVATIONS, suspect="overflow")
def test_extremes(student, drill):
    """Zeros, tiny values and huge ones"""
    check(student, drill, extremes(1000))


@each(ACTIVATIONS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, [(blank(MOST), *ACTIVATIONS[drill][1:2])])
