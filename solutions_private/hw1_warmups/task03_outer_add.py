"""Task 3: the outer sum of two short vectors, in one two-dimensional tile.

Run the tests with: make test HW=hw1 TASK=task03
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_vec_kernel(x_ptr, y_ptr, out_ptr, N0: tl.constexpr, N1: tl.constexpr):
    """One tile covers the whole result."""
    # BEGIN SOLUTION task03
    cols = tl.arange(0, N0)
    rows = tl.arange(0, N1)
    x = tl.load(x_ptr + cols)
    y = tl.load(y_ptr + rows)
    # A row plus a column broadcasts to a tile, for the values and for their addresses alike.
    offsets = rows[:, None] * N0 + cols[None, :]
    tl.store(out_ptr + offsets, x[None, :] + y[:, None])
    # END SOLUTION


def add_vec_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = x[j] + y[i], of shape (N1, N0).

    x has N0 elements and y has N1. Both are powers of two up to 128.
    """
    # BEGIN SOLUTION task03
    n0, n1 = x.numel(), y.numel()
    out = torch.empty((n1, n0), dtype=x.dtype, device=x.device)
    add_vec_kernel[(1,)](x, y, out, N0=n0, N1=n1)
    return out
    # END SOLUTION
