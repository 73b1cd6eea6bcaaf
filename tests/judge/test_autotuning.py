"""Each configuration of an autotuned kernel is judged, whichever one would be the fastest."""

import pytest
from samples import FILE, kinds, messages

from autograder.grades import score

TUNED = """
import torch, triton, triton.language as tl
from triton import Config

@triton.autotune({configs}, key=[])
@triton.jit
def kernel(x, out, c, n, BLOCK: tl.constexpr, ERROR: tl.constexpr = 0):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n, 0.0) + c + (ERROR > 0), i < n)

def add_block_triton(x, const_val):
    out = torch.empty_like(x)
    kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, const_val, len(x))
    return out
"""


@pytest.fixture
def grade(grade_files):
    return lambda configs: grade_files("hw1", "task02", {FILE: TUNED.format(configs=configs)})


def test_right_configurations_pass(grade):
    result = grade("[Config({'BLOCK': b}, w) for b in (512, 2048) for w in (4, 8, 64)]")
    assert score.task_status(result) == "passed" and not result.notes


def test_a_later_wrong_one_fails_by_name(grade):
    result = grade("[Config({'BLOCK': 1024, 'ERROR': e}) for e in (-1, 0, 1)]")
    assert score.task_status(result) == "failed" and "'ERROR': 1" in messages(result)
    assert not any(check.flagged for check in result.checks)


def test_a_later_one_that_cannot_compile_fails(grade):
    assert kinds(grade("[Config({'BLOCK': b}) for b in (1024, 1000)]")) == {"compile"}
    assert kinds(grade("[Config({'BLOCK': 1024}, w) for w in (4, 3)]")) == {"exception"}


@pytest.mark.slow
def test_those_past_the_limit_are_mentioned(grade):
    result = grade("[Config({'BLOCK': 4096, 'ERROR': -e}) for e in range(17)]")
    assert score.task_status(result) == "passed" and "first 16" in result.notes[0]
