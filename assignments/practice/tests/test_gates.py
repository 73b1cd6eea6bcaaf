"""Gates. A row in GATES tests a new one."""

import torch
from drills import MOST, SIDE, cases, check_at_size, each, entry, extremes, pointwise_bound
from torch import randn
from torch.nn import functional as F

from autograder.testing import Expected, assert_matches, blank, on_gpu


def gated(a, b, function):
    gate = function(b)
    return Expected(a * gate, a.abs() * pointwise_bound(b, gate))


def smooth_swiglu(a, b):
    s = gated(a, b, F.silu)
    y = F.silu(s.value)
    return Expected(y, 1.1 * s.bound + pointwise_bound(s.value, y))  # SiLU's slope is below 1.1


def glu_backward(a, b, dy):
    da = gated(dy, b, torch.sigmoid)
    db = gated(dy * a, b, lambda b: b.sigmoid() * (-b).sigmoid())
    return Expected(torch.cat([da.value, db.value], -1), torch.cat([da.bound, db.bound], -1))


GATES = {
    "glu": lambda a, b: gated(a, b, torch.sigmoid),
    "glu_backward": glu_backward,
    "geglu": lambda a, b: gated(a, b, F.gelu),
    "swiglu": lambda a, b: gated(a, b, F.silu),
    "smooth_swiglu": smooth_swiglu,
}


def check(student, drill, a, b):
    dy = [randn(a.shape)] if drill.endswith("_backward") else []
    expected = GATES[drill](*(tensor.double() for tensor in (a, b, *dy)))
    assert_matches(entry(student, drill)(torch.cat([a, b], -1), *dy), expected)


@each(GATES)
@cases("halves", [[(4, 64), (4, 64), (5,), (2, 3, 37), (3, 2500)], on_gpu([(1001, 1501)])])
def test_values(student, drill, halves):
    """Short rows and long ones, under any number of leading axes"""
    for shape in halves:
        check(student, drill, 2 * randn(shape), 2 * randn(shape))


@each(GATES)
def test_largest(student, drill):
    """The longest rows, and more rows than a grid's second axis can hold"""
    for rows, h in [(MOST // SIDE, SIDE // 2), (100_000, 2), (100_000, 1024)]:
        dy = [blank(rows, h)] if drill.endswith("_backward") else []
        check_at_size(student, drill, [(blank(rows, 2 * h), *dy)])
    check(student, drill, randn(3, 2), randn(3, 2))


@each(GATES, suspect="overflow")
def test_extremes(student, drill):
    """Zeros, tiny values and huge ones"""
    check(student, drill, extremes(3, 301).flip(1), extremes(3, 301))
