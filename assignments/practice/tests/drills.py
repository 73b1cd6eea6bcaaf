"""What the families' tests share.

References are worked out in float64. One float32 operation is off by at most U of its result (a
GPU's exp, log, root and division by a few U), and a sum of n terms, in any order, by at most
n * U of the sum of their magnitudes.
"""

import pytest
import torch

from autograder.testing import Expected, U, assert_matches, spot_check

task, cases = pytest.mark.task, pytest.mark.parametrize

MOST, SIDE = 1 << 28, 1 << 15  # elements in a tensor, and along one side
MATRICES = [(MOST // SIDE, SIDE), (SIDE, MOST // SIDE)]  # the longest rows, and the most rows


def each(drills, **options):
    """Makes a test serve every one of these drills, whose id it gets as `drill`."""
    return cases("drill", [pytest.param(drill, marks=task(drill, **options)) for drill in drills])


def twin(drill):
    """A drill in CUDA C++ shares the reference and the inputs of the one in Triton."""
    return drill.removesuffix("_cuda")


def entry(student, drill):
    return getattr(student, drill if drill.endswith("_cuda") else f"{drill}_triton")


def in_float64(args):
    return [a.double() if torch.is_tensor(a) and a.is_floating_point() else a for a in args]


def checker(*references):
    """Each reference is named after its drill, and turns its arguments into what is expected."""
    by_drill = {reference.__name__: reference for reference in references}

    def check(student, drill, *args):
        assert_matches(entry(student, drill)(*args), by_drill[twin(drill)](*in_float64(args)))

    return check


def check_at_size(student, drill, calls):
    for args in calls:
        spot_check(entry(student, drill), *args, reads_all=True)


def pointwise_bound(x, y):
    """For y = f(x) made of a few operations on values of the size of 1, x or y.

    So `exp(x) - 1` and `1 + erf(x)` pass, although they lose the last digits of a tiny result.
    """
    return 32 * U * (1 + x.abs() + y.abs())


def sum_of_products(operation, a, b, terms, name="the result"):
    """`operation(a, b)`, in which each element is a sum of up to `terms` products.

    Float32 makes no error on whole numbers below 2^24, so then every term has to count.
    """
    magnitude = operation(a.abs(), b.abs())
    exact = all(torch.equal(t, t.round()) for t in (a, b)) and magnitude.max() < 2**24
    return Expected(operation(a, b), 0.0 if exact else (terms + 32) * U * magnitude, name=name)


def whole(*shape, high=30):
    """Positive whole numbers."""
    return torch.randint(1, high, shape).float()


def extremes(*shape):
    """Both signs and every magnitude up to 10,000, with both zeros and the edge of exp's range."""
    x = torch.randn(shape).sign() * 10 ** (8 * torch.rand(shape) - 4)
    edges = torch.tensor([0, 11, 20, 44, 45, 88, 89, 104, 1e4])
    x.view(-1)[:18] = torch.cat([edges, -edges])
    return x
