"""Each task's answer in float64, with the bound that rounding can reach."""

import pytest
import torch

from autograder.testing import Expected, U, assert_matches, blank, fail, probe

HALF = 2.0**-11  # float16's unit roundoff


def check_copy(student, x, stride):
    result = student.copy_to_layout(x, stride)
    assert_matches(result, Expected(x))
    if result.stride() != stride:
        fail("shape", f"The result should have strides {stride}, not {result.stride()}.")


def attention(q, k, v, *, causal=False):
    """In float16, a kernel may round the scaled q, the weights and the result, each once.

    A score's absolute error is its weight's relative one.
    """
    dtype, n = q.dtype, q.shape[-2]
    unit = HALF if dtype == torch.float16 else (q.shape[-1] + 4) * U
    q, k, v = q.double() / q.shape[-1] ** 0.5, k.double(), v.double()
    scores = q @ k.mT
    if causal:
        scores.masked_fill_(torch.ones(n, n, dtype=torch.bool, device=q.device).triu(1), -torch.inf)
    weights = scores.softmax(-1)
    value = weights @ v
    error = weights * (2 * unit * (q.abs() @ k.abs().mT) + 2 * unit + (2 * n + 1024) * U)
    bound = (error + 2.0**-25) @ v.abs() + (error.sum(-1, keepdim=True) + 2 * unit) * value.abs()
    return Expected(value, bound + 2.0**-24, dtype)


def require_linear_memory(function):
    """Every attention test starts here, since never holding the scores is the task."""
    for d in (128, 64):
        x = blank(1, 1, 4096, d, dtype=torch.float16)
        if any(size >= 4096 * 4096 // 4 for size in probe(function, x, x, x).buffers):
            fail("fusion", "The function allocates a buffer that grows as N × N.")


def both(**options):
    """One test for the full and the causal task, whose ids are also their functions' names."""
    names = ("attention", "attention_causal")
    rows = [pytest.param(name, marks=pytest.mark.task(name, **options)) for name in names]
    return pytest.mark.parametrize("name", rows)


def attend(student, name, q, k, v):
    function, causal = getattr(student, name), name == "attention_causal"
    require_linear_memory(function)
    assert_matches(function(q, k, v), attention(q, k, v, causal=causal))


def inputs(*shape):
    """Scores with a spread of 2, so that the weights are far from equal."""
    return [(scale * torch.randn(shape)).half() for scale in (2, 1, 1)]


def stored_as(x, order):
    """x's values, with its axes in this order in memory."""
    return x.permute(order).contiguous().permute([order.index(axis) for axis in range(4)])
