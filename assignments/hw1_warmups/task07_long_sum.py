"""Task 7: sum rows that are too long to load at once.

Run the tests with: make test HW=hw1 TASK=task07
"""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_kernel(x_ptr, out_ptr, n0, t, BLOCK_N0: tl.constexpr, BLOCK_T: tl.constexpr):
    """Each program walks along BLOCK_N0 rows, BLOCK_T columns at a time."""
    raise NotImplementedError("task07")


def sum_triton(x: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum of x[i, j] over j, of shape (N0,), where x has shape (N0, T)."""
    raise NotImplementedError("task07")
