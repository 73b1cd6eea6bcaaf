"""Task 3: the outer sum of two short vectors, in one two-dimensional tile.

Run the tests with: make test HW=hw1 TASK=task03
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_vec_kernel(x_ptr, y_ptr, out_ptr, N0: tl.constexpr, N1: tl.constexpr):
    """One tile covers the whole result."""
    raise NotImplementedError("task03")


def add_vec_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = x[j] + y[i], of shape (N1, N0).

    x has N0 elements and y has N1. Both are powers of two up to 128.
    """
    raise NotImplementedError("task03")
