"""Speed advice with no GPU, from the real compiler."""

from dataclasses import replace

import pytest

from autograder.submission.sources import open_submission

SOFTMAX = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    at, inside = tl.program_id(0) * n + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < n
    x = tl.load(x_ptr + at, mask=inside, other=-float("inf"))
    e = tl.exp(x - tl.max(x, 0))
    tl.store(y_ptr + at, e / tl.sum(e, 0), mask=inside)

def fused_softmax(x):
    y = torch.empty_like(x)
    kernel[(len(x),)](x, y, x.shape[1], triton.next_power_of_2(x.shape[1]), num_warps=WARPS)
    return y
"""
ADD = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK
    while start < n:
        at = start + tl.arange(0, BLOCK)
        total = tl.load(x_ptr + at, at < n, 0) + tl.load(y_ptr + at, at < n, 0)
        tl.store(out_ptr + at, total, at < n)
        start += tl.num_programs(0) * BLOCK

def vector_add(x, y):
    out = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), 1024),)](x, y, out, len(x), 1024)
    return out
"""
MATMUL = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(a, b, c, n, T: tl.constexpr):
    i, j = tl.program_id(0) * T + tl.arange(0, T), tl.program_id(1) * T + tl.arange(0, T)
    total, k = tl.zeros((T, T), tl.float32), tl.arange(0, T)
    for start in range(0, n, T):
        left = tl.load(a + i[:, None] * n + start + k[None, :])
        total += tl.dot(left, tl.load(b + (start + k[:, None]) * n + j[None, :]))
    tl.store(c + i[:, None] * n + j[None, :], total)

def matmul(a, b):
    c, n = torch.empty_like(a), len(a)
    kernel[n // 32, n // 32](a, b, c, n, 32)
    return c
"""


@pytest.fixture
def advise(grader, course, tmp_path, monkeypatch):
    if grader.gpu:
        pytest.skip("a GPU gives times instead of advice")
    monkeypatch.setattr(grader, "options", replace(grader.options, advice=True))

    def run(function, source, sizes):
        hw3 = course.assignment("hw3")
        task = replace(hw3.select([f"{function}_speed"])[-1], requires=(), sizes=sizes)
        (tmp_path / task.file).write_text(source)
        with open_submission(tmp_path) as submission:
            return grader.grade_task(hw3, submission, task, {}).advice

    return run


def test_one_warp_on_a_long_row_spills(advise):
    lead, _, short, long = advise("fused_softmax", SOFTMAX.replace("WARPS", "1"), (1024, 16384))
    assert "most at 4096 × 16384" in lead and "spills" in lead and "on 1 warp" in lead
    assert short.startswith("4096 × 1024: 4,096 programs of 1 warp") and "no spills" in short
    assert "bytes spilled" in long and "% occupancy" in long


def test_a_sound_kernel_is_told_that_nothing_was_found(advise):
    assert advise("vector_add", ADD, (1 << 24,))[0].startswith("Nothing was found")


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("triton.cdiv(len(x), 1024)", "8", "launches only 8 programs"),
        ("1024", "16", "tiles of only 16 elements"),
        ("(x, y, out", "(x.clone(), y.clone(), out", "`clone`"),
        (
            "at = start + tl.arange(0, BLOCK)",
            "at = (start + tl.arange(0, BLOCK)) * 9 % n",
            "not coal",
        ),
    ],
)
def test_the_cause_is_named(advise, old, new, words):
    assert words in advise("vector_add", ADD.replace(old, new), (1 << 24,))[0]


def test_a_products_traffic_is_told_as_tile_reuse(advise):
    lead = advise("matmul", MATMUL, (4096,))[0]
    assert "matmul.py:10" in lead and "reused only 32 times" in lead and "128 times over" in lead
