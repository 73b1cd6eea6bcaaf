"""Task 8: the softmax of rows that are too long to load at once.

Run the tests with: make test HW=hw1 TASK=task08
"""

import torch
import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)  # exp(x) = exp2(x * LOG2_E)


@triton.jit
def softmax_kernel(x_ptr, out_ptr, t, BLOCK_T: tl.constexpr):
    """Each program handles one row. Get it right with three loops, then try two."""
    # BEGIN SOLUTION task08
    row_start = tl.program_id(0) * t
    row_max = float("-inf")
    total = 0.0
    for start in range(0, t, BLOCK_T):
        cols = start + tl.arange(0, BLOCK_T)
        # Minus infinity loses every max, and its exponential adds nothing.
        x = tl.load(x_ptr + row_start + cols, mask=cols < t, other=float("-inf"))
        new_max = tl.maximum(row_max, tl.max(x, axis=0))
        # The total so far is relative to the old maximum: move it to the new one.
        rescale = tl.exp2((row_max - new_max) * LOG2_E)
        total = total * rescale + tl.sum(tl.exp2((x - new_max) * LOG2_E), axis=0)
        row_max = new_max
    for start in range(0, t, BLOCK_T):
        cols = start + tl.arange(0, BLOCK_T)
        x = tl.load(x_ptr + row_start + cols, mask=cols < t, other=0.0)
        tl.store(out_ptr + row_start + cols, tl.exp2((x - row_max) * LOG2_E) / total, mask=cols < t)
    # END SOLUTION


def softmax_triton(x: torch.Tensor) -> torch.Tensor:
    """out[i, j] = exp(x[i, j]) / the sum of exp(x[i, k]) over k, where x has shape (N0, T)."""
    # BEGIN SOLUTION task08
    n0, t = x.shape
    out = torch.empty_like(x)
    softmax_kernel[(n0,)](x, out, t, BLOCK_T=1024)
    return out
    # END SOLUTION
