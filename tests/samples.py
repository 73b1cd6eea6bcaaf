"""A right solution of one small task, for tests to change."""

from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOLUTIONS = ROOT / "solutions_private" / "hw1_warmups"
FILE = "task02_constant_add_block.py"
RIGHT = (SOLUTIONS / FILE).read_text()


def in_wrapper(*lines):
    """The solution, with these lines first in its wrapper."""
    return RIGHT.replace("    n0 = x", "".join(f"    {line}\n" for line in lines) + "    n0 = x")


def teaching(course, *names):
    """With the assignments that a test needs as samples, even if course.toml leaves them out."""
    others = (name for name in course.settings.leave_out if name.lower().split("_")[0] not in names)
    return replace(course, settings=replace(course.settings, leave_out=tuple(others)))


def messages(result):
    return "\n".join(check.message for check in result.checks)


def kinds(result):
    return {check.kind for check in result.checks} - {""}


ADD_ONE = """\
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, i < n, 0.0)
    tl.store(out_ptr + i, x + 1, i < n)


def add_one(x, n=None):
    out = torch.empty(x.shape, device=x.device)
    kernel[(triton.cdiv(len(x), 8),)](x, out, n or len(x), 8)
    return out
"""
