"""Task 4: the outer sum of two vectors of any length, on a two-dimensional grid.

Run the tests with: make test HW=hw1 TASK=task04
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_vec_block_kernel(
    x_ptr, y_ptr, out_ptr, n0, n1, BLOCK_N0: tl.constexpr, BLOCK_N1: tl.constexpr
):
    """Each program writes one tile of BLOCK_N1 rows and BLOCK_N0 columns."""
    raise NotImplementedError("task04")


def add_vec_block_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = x[j] + y[i], of shape (N1, N0), where x has N0 elements and y has N1."""
    raise NotImplementedError("task04")
