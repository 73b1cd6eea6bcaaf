"""What the families' lists of mistakes share."""

import torch
from drills import in_float64

from autograder.testing import Guide

ANY_SHAPE = "planes rows columns"


def guide(reference, axes, mistakes, allowed=lambda *args: True):
    """`reference` and `allowed` get float64. `allowed` adds to the rules of every drill."""

    def within_rules(*args):
        tensors = [arg for arg in args if torch.is_tensor(arg)]
        usual = all(min(x.shape) >= 2 and x.is_contiguous() for x in tensors)
        return usual and bool(allowed(*in_float64(args)))

    return Guide(lambda *args: reference(*in_float64(args)), axes, mistakes, within_rules)
