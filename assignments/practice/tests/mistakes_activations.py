"""The usual mistakes in activations."""

import math

import torch
from drills import pointwise_bound
from guides import ANY_SHAPE, guide
from test_activations import ACTIVATIONS
from torch.nn import functional as F

from autograder.testing import Expected

ALPHA, SCALE = 1.6732632423543772, 1.0507009873554805
LN_2, SQRT_2_OVER_PI = math.log(2), math.sqrt(2 / math.pi)

BASE_2 = "The exponential is base 2: exp2 needs its argument multiplied by log2(e)."
NO_MINUS_1 = "Where x is not positive, 1 is never subtracted from the exponential."
SWAPPED = "The two branches have changed places."
WRONG_SIGN = "The sigmoid is that of -x: its exponent has the wrong sign."
NO_HALF = "The result is twice the right one: x is never halved."


def on_the_left(x, value):
    return torch.where(x > 0, x, value)


def gelu_with(x, inner):
    return x / 2 * (1 + inner.tanh())


MISTAKES = {
    "leaky_relu": {
        "The result is the larger of x and slope * x, which is wrong for a slope above 1.": (
            lambda x, slope: x.maximum(slope * x)
        ),
        SWAPPED: lambda x, slope: torch.where(x > 0, slope * x, x),
        "Negative values become 0: the slope is not used.": lambda x, slope: x.relu(),
        "The slope is 0.01, whatever the argument says.": lambda x, slope: F.leaky_relu(x, 0.01),
        "Negative values become the slope itself, not slope * x.": on_the_left,
    },
    "relu_squared": {
        "Negative values are squared too: the ReLU is missing, or comes last.": lambda x: x**2,
        "The ReLU's result is never squared.": lambda x: x.relu(),
        "The ReLU's result is doubled, not squared.": lambda x: 2 * x.relu(),
    },
    "silu": {
        "The result is the sigmoid alone: it is never multiplied by x.": lambda x: x.sigmoid(),
        WRONG_SIGN: lambda x: x * (-x).sigmoid(),
        BASE_2: lambda x: x * (x * LN_2).sigmoid(),
        "x is divided by its sigmoid, not multiplied by it.": lambda x: x / x.sigmoid(),
    },
    "scaled_tanh": {
        "alpha is left out: the result is tanh(x).": lambda x, alpha: x.tanh(),
        "alpha scales the tanh, and should scale its argument.": lambda x, alpha: alpha * x.tanh(),
        "The tanh's argument is half of alpha * x: a factor of 2 is missing from the exponent.": (
            lambda x, alpha: (alpha * x / 2).tanh()
        ),
        "The result has the wrong sign.": lambda x, alpha: -(alpha * x).tanh(),
        "The result runs from 0 to 1 like a sigmoid, where a tanh runs from -1 to 1.": (
            lambda x, alpha: (2 * alpha * x).sigmoid()
        ),
    },
    "elu": {
        "alpha is left out.": lambda x, alpha: F.elu(x),
        NO_MINUS_1: lambda x, alpha: on_the_left(x, alpha * x.exp()),
        "alpha scales the exponential alone, and should scale exp(x) - 1.": (
            lambda x, alpha: on_the_left(x, alpha * x.exp() - 1)
        ),
        "alpha scales the positive values too.": lambda x, alpha: alpha * F.elu(x),
        SWAPPED: lambda x, alpha: torch.where(x > 0, alpha * x.expm1(), x),
        BASE_2: lambda x, alpha: on_the_left(x, alpha * (x.exp2() - 1)),
    },
    "selu": {
        "SCALE is left out.": lambda x: F.elu(x, ALPHA),
        "ALPHA is left out.": lambda x: SCALE * F.elu(x),
        "SCALE is applied to the negative values only.": lambda x: F.elu(x, SCALE * ALPHA),
        "SCALE is applied to the positive values only.": (
            lambda x: F.elu(x, ALPHA) * torch.where(x > 0, SCALE, 1)
        ),
        "ALPHA and SCALE have changed places.": lambda x: ALPHA * F.elu(x, SCALE),
        NO_MINUS_1: lambda x: SCALE * on_the_left(x, ALPHA * x.exp()),
    },
    "elish": {
        "The result is the ELU alone: it is never multiplied by the sigmoid.": F.elu,
        "Only the positive branch is multiplied by the sigmoid.": (
            lambda x: torch.where(x > 0, F.silu(x), x.expm1())
        ),
        "Negative values take the positive branch too, which gives SiLU.": F.silu,
        NO_MINUS_1: lambda x: x.sigmoid() * on_the_left(x, x.exp()),
        WRONG_SIGN: lambda x: F.elu(x) * (-x).sigmoid(),
    },
    "gelu_erf": {
        "The result is GELU's tanh form, which is not close enough to the one with erf.": (
            lambda x: F.gelu(x, approximate="tanh")
        ),
        "erf's argument is x itself: it is never divided by √2.": lambda x: x / 2 * (1 + x.erf()),
        "erf's argument is multiplied by √2, and should be divided by it.": (
            lambda x: x / 2 * (1 + (x * 2**0.5).erf())
        ),
        "1 is never added to the erf.": lambda x: x / 2 * (x / 2**0.5).erf(),
        NO_HALF: lambda x: 2 * F.gelu(x),
    },
    "gelu_tanh": {
        "The result is GELU's erf form, where the tanh form is asked for.": F.gelu,
        "The cubic term is missing.": lambda x: gelu_with(x, SQRT_2_OVER_PI * x),
        "The cubic term has x² for x³.": (
            lambda x: gelu_with(x, SQRT_2_OVER_PI * (x + 0.044715 * x**2))
        ),
        "√(2/π) scales x alone, and should scale the cubic term too.": (
            lambda x: gelu_with(x, SQRT_2_OVER_PI * x + 0.044715 * x**3)
        ),
        "The tanh's argument is half the right one: a factor of 2 is missing from the exponent.": (
            lambda x: gelu_with(x, SQRT_2_OVER_PI / 2 * (x + 0.044715 * x**3))
        ),
        NO_HALF: lambda x: 2 * F.gelu(x, approximate="tanh"),
    },
    "mish": {
        "The tanh is never multiplied by x.": lambda x: F.softplus(x).tanh(),
        "The softplus is missing: the tanh is that of x itself.": lambda x: x * x.tanh(),
        "The tanh is missing: x is multiplied by its softplus.": lambda x: x * F.softplus(x),
        "The softplus is that of -x.": lambda x: x * F.softplus(-x).tanh(),
        "The softplus has a base 2 logarithm, and should have the natural one.": (
            lambda x: x * (F.softplus(x) / LN_2).tanh()
        ),
    },
}


def reference(drill):
    def expected(x, *parameter):
        y = ACTIVATIONS[drill][0](x, *parameter)
        return Expected(y, pointwise_bound(x, y))

    return expected


GUIDES = {drill: guide(reference(drill), ANY_SHAPE, MISTAKES[drill]) for drill in MISTAKES}
