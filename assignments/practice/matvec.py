"""A matrix times a vector.

Hint: each element of the matrix is used once, so memory sets the pace. Read along its rows, and
sum in float32.

Run the tests with: make test HW=practice TASK=matvec
"""

import torch
import triton
import triton.language as tl


@triton.jit
def matvec_kernel(a_ptr, x_ptr, out_ptr, m, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    """Each program walks along BLOCK_M rows, BLOCK_N columns at a time."""
    raise NotImplementedError("matvec")


def matvec_triton(a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum of a[i, j] * x[j] over j, where a has shape (M, N) and x has N elements."""
    raise NotImplementedError("matvec")
