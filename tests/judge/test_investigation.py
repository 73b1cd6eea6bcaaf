"""A failure names its bug from the trace, the result, or an edit that mends it."""

import random

import pytest
import torch
from samples import SOLUTIONS

from autograder.judge.compare import Expected
from autograder.judge.feedback import resemblance
from autograder.judge.feedback.guide import Guide
from autograder.judge.feedback.shrink import shrink

ROW_SUM = """\
import torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, out_ptr, n, t, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    total = tl.zeros((ROWS,), tl.float32)
    for start in range(0, t, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        inside = (rows[:, None] < n) & (cols[None, :] < t)
        x = tl.load(x_ptr + rows[:, None] * t + cols[None, :], inside, 0.0)
        total += tl.sum(x, 1)
    tl.store(out_ptr + rows, total, rows < n)

def sum_triton(x):
    n, t = x.shape
    out = x.new_empty(n)
    kernel[(triton.cdiv(n, 2),)](x, out, n, t, 2, 128)
    return out
"""
# An edit of the right kernel, the line that is blamed, and words of the message.
BUGS = {
    "overwrite": ("total += ", "total = ", 11, "overwrites `total`", "last tile alone"),
    "no advance": ("start + tl", "tl", 10, "steps of the loop read the same cells", "never read"),
    "stride": ("[:, None] * t", "[:, None] * n", 10, "a stride of 4", "wrong stride"),
    "overlap": ("(0) * ROWS", "(0)", 5, "not multiplied by the block size"),
    "padding": ("inside, 0.0", "inside, 1.0", 10, "masks off hold a value"),
    "start": ("tl.float32)", "tl.float32) + 1", 6, "starts at the wrong value", "plus 1"),
    "grid": ("triton.cdiv(n, 2)", "n // 2", 17, "rounds down"),
    "narrow": ("tl.sum(x, 1)", "tl.sum(x.to(tl.float16), 1)", 11, "loses precision"),
    "wrap": ("cols[None, :], i", "cols[None, :].to(tl.int8), i", 10, "wraps in int8"),
    "mean": ("rows, total,", "rows, total / t,", None, "averaged"),
    "factor": ("rows, total,", "rows, total * 3,", 12, "3 times the right one"),
}


@pytest.fixture
def first_message(grade_files):
    def grade(source, task="task07", file="task07_long_sum.py"):
        checks = grade_files("hw1", task, {file: source}).checks
        return next((check.message for check in checks if check.status == "failed"), "")

    return grade


@pytest.mark.slow
@pytest.mark.parametrize("bug", BUGS.values(), ids=BUGS)
def test_the_bug_is_named_at_its_line(first_message, bug):
    old, new, line, *words = bug
    message = first_message(ROW_SUM.replace(old, new))
    assert all(each in message for each in words), message
    assert line is None or f".py:{line}   " in message, message
    assert "Hint" not in message


def test_the_smallest_input_is_printed_whole(first_message):
    message = first_message(ROW_SUM.replace("rows, total,", "rows, -total,"))
    assert "x         [[1, 2], [3, -1]]\n  expected  [3, 2]\n  got       [-3, -2]" in message


@pytest.mark.slow
def test_with_no_evidence_no_line_is_blamed(first_message):
    message = first_message(ROW_SUM.replace("tl.sum(x, 1)", "tl.sum(tl.sin(tl.cos(x) + 2), 1)"))
    assert "The smallest input" in message and ".py:" not in message


def test_a_hidden_failure_is_not_shrunk_or_traced(grade_files):
    source = (SOLUTIONS / "task02_constant_add_block.py").read_text()
    source = source.replace("return out", "return out if n0 != 10_007 else out.clone().fill_(3)")
    result = grade_files("hw1", "task02", {"task02_constant_add_block.py": source})
    (failed,) = [check for check in result.checks if check.status == "failed"]
    assert failed.hidden and "smallest" not in failed.message and "007" not in failed.message


@pytest.mark.parametrize("seed", range(20))
def test_shrinking_keeps_axes_together_and_inputs_allowed(seed):
    chance = random.Random(seed)
    m, k, n, tile = *(2 * chance.randint(20, 60) for _ in range(3)), chance.choice([4, 8, 32])
    guide = Guide(lambda a, b: Expected(a @ b), "m k, k n", allowed=lambda a, b: len(a) % 2 == 0)
    args = torch.randn(m, k), torch.randn(n, k).T
    a, b = shrink(guide, args, lambda args: guide.allowed(*args) and len(args[1]) > tile)
    assert (a.shape, b.shape) == ((2, tile + 1), (tile + 1, 1))


RELATIONS = {
    "0.6931 times the right one, which is ln 2": lambda x: x * 0.693147,
    "8 times the right one, which is the length of an axis of x": lambda x: x * 8,
    "Each row is the right one times": lambda x: x * torch.arange(1.0, 7)[:, None],
    "shifted: each is 1 too late": lambda x: x.flatten().roll(1).view_as(x),
    "the right first row": lambda x: x[:1].expand_as(x),
    "": lambda x: x.flip(0) + x,
}


@pytest.mark.parametrize("words, spoil", RELATIONS.items(), ids=RELATIONS)
def test_a_relation_to_the_right_result_is_exact_or_unsaid(words, spoil):
    x = torch.randn(6, 8, generator=torch.Generator().manual_seed(0))
    said = resemblance.relation((x,), ["x"], spoil(x.sin()), Expected(x.sin().double(), 1e-6))
    assert words in said and bool(said) == bool(words)
