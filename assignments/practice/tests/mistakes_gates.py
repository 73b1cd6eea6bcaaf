"""The usual mistakes in gates. Each is written for the halves a and b of x."""

import torch
from guides import ANY_SHAPE, guide
from test_gates import GATES
from torch.nn import functional as F

SWAPPED = "The halves have changed places: the second one, b, should go through the gate."
INTERLEAVED = "a and b are taken from alternate columns, not from the two halves of a row."
SIGMOID_ALONE = "The gate is sigmoid(b) alone: it lacks its factor b."


def alternate(a, b):
    return torch.cat([a, b], -1).unflatten(-1, (-1, 2)).unbind(-1)


def of_any_gate(right):
    return {
        SWAPPED: lambda a, b: right(b, a),
        INTERLEAVED: lambda a, b: right(*alternate(a, b)),
        "The first half of each row is used for both a and b.": lambda a, b: right(a, a),
    }


def slope(b):
    return b.sigmoid() * (-b).sigmoid()


MISTAKES = {
    "glu": {
        **of_any_gate(lambda a, b: a * b.sigmoid()),
        "b never goes through the sigmoid.": lambda a, b: a * b,
        "The sigmoid is that of -b: its exponent has the wrong sign.": (
            lambda a, b: a * (-b).sigmoid()
        ),
    },
    "swiglu": {
        **of_any_gate(lambda a, b: a * F.silu(b)),
        SIGMOID_ALONE: lambda a, b: a * b.sigmoid(),
        "The sigmoid is that of -b: its exponent has the wrong sign.": (
            lambda a, b: a * b * (-b).sigmoid()
        ),
    },
    "geglu": {
        **of_any_gate(lambda a, b: a * F.gelu(b)),
        "The gate is GELU's tanh form, which is not close enough to the one with erf.": (
            lambda a, b: a * F.gelu(b, approximate="tanh")
        ),
        "erf's argument is b itself: it is never divided by √2.": (
            lambda a, b: a * b / 2 * (1 + b.erf())
        ),
        "The gate lacks its factor b.": lambda a, b: a / 2 * (1 + (b / 2**0.5).erf()),
    },
    "smooth_swiglu": {
        **of_any_gate(lambda a, b: F.silu(a * F.silu(b))),
        "The result is s itself: it never goes through the second SiLU.": (
            lambda a, b: a * F.silu(b)
        ),
        "The result is sigmoid(s) alone: it is never multiplied by s.": (
            lambda a, b: (a * F.silu(b)).sigmoid()
        ),
        SIGMOID_ALONE: lambda a, b: F.silu(a * b.sigmoid()),
    },
    "glu_backward": {
        "The two halves of dx have changed places.": (
            lambda a, b, dy: torch.cat([dy * a * slope(b), dy * b.sigmoid()], -1)
        ),
        "The second half of dx lacks its factor a.": (
            lambda a, b, dy: torch.cat([dy * b.sigmoid(), dy * slope(b)], -1)
        ),
        "The second half of dx has the sigmoid itself, where it needs its derivative.": (
            lambda a, b, dy: torch.cat([dy * b.sigmoid(), dy * a * b.sigmoid()], -1)
        ),
        "The sigmoid's derivative is taken to be 1 - sigmoid(b), which lacks a factor.": (
            lambda a, b, dy: torch.cat([dy * b.sigmoid(), dy * a * (-b).sigmoid()], -1)
        ),
        "dy is left out of both halves of dx.": (
            lambda a, b, dy: torch.cat([b.sigmoid(), a * slope(b)], -1)
        ),
    },
}


def on_halves(function):
    return lambda x, *dy: function(*x.chunk(2, -1), *dy)


def two_halves(x, *dy):
    return x.shape[-1] >= 4 and x.shape[-1] % 2 == 0


GUIDES = {
    drill: guide(
        on_halves(GATES[drill]),
        "planes rows _, planes rows _" if drill == "glu_backward" else ANY_SHAPE,
        {words: on_halves(mistake) for words, mistake in mistakes.items()},
        two_halves,
    )
    for drill, mistakes in MISTAKES.items()
}
