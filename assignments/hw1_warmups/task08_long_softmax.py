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
    raise NotImplementedError("task08")


def softmax_triton(x: torch.Tensor) -> torch.Tensor:
    """out[i, j] = exp(x[i, j]) / the sum of exp(x[i, k]) over k, where x has shape (N0, T)."""
    raise NotImplementedError("task08")
