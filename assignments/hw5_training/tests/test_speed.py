"""hw5's speed tasks: a forward and a backward pass against torch's, on a GPU."""

import pytest
import reference
import torch
from reference import both_attention_passes, both_norm_passes
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from autograder.testing import Random, assert_form, assert_matches, blank, probe, time_against

task, cases, gpu = pytest.mark.task, pytest.mark.parametrize, pytest.mark.gpu

ROWS = 8192


@task("layer_norm_speed", weight=0)
def test_norm_fits(student):
    """The timed shapes compile for the course's card"""
    x, weight = blank(ROWS, 8192, dtype=torch.bfloat16), blank(8192, dtype=torch.bfloat16)
    probe(both_norm_passes(student), x, weight, weight, 1e-5, x)


@task("layer_norm_speed")
@gpu
def test_norm(student, size):
    """Against torch.nn.functional.layer_norm"""

    def baseline(x, weight, bias, eps):
        return functional.layer_norm(x, weight.shape, weight, bias, eps)

    def check(result, *inputs):
        assert_matches(result, reference.layer_norm(*inputs))

    x, weight = Random((ROWS, size), torch.bfloat16), Random((size,), torch.bfloat16)
    time_against(both_norm_passes(student), baseline, [x, weight, weight, 1e-5, x], check)


@task("flash_speed", weight=0)
def test_attention_fits(student):
    """The timed shapes compile for the course's card"""
    x = blank(4, 16, 1024, 64, dtype=torch.float16)
    for causal in (False, True):
        probe(both_attention_passes(student), x, x, x, causal, x)


@task("flash_speed")
@gpu
@cases("causal", [False, True])
def test_attention(student, size, causal):
    """Against scaled_dot_product_attention's flash back end"""

    def baseline(q, k, v, causal):
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # torch's own choice differs between cards
            return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def check(result, q, k, v, causal, do):
        for part in result:
            assert_form(part, q.shape, q.dtype)
        heads = zip(*(x.flatten(0, 1) for x in (q, k, v, do, *result)), strict=True)
        for *inputs, upstream, out, dq, dk, dv in heads:
            assert_matches((out, dq, dk, dv), reference.attention(*inputs, causal, upstream))

    x = Random((4, 16, size, 64), torch.float16)
    time_against(both_attention_passes(student), baseline, [x, x, x, causal, x], check)
