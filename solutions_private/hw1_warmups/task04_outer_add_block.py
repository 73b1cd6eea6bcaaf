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
    # BEGIN SOLUTION task04
    cols = tl.program_id(0) * BLOCK_N0 + tl.arange(0, BLOCK_N0)
    rows = tl.program_id(1) * BLOCK_N1 + tl.arange(0, BLOCK_N1)
    col_mask = cols < n0
    row_mask = rows < n1
    x = tl.load(x_ptr + cols, mask=col_mask, other=0.0)
    y = tl.load(y_ptr + rows, mask=row_mask, other=0.0)
    offsets = rows[:, None] * n0 + cols[None, :]
    mask = row_mask[:, None] & col_mask[None, :]  # a tile can hang over either edge
    tl.store(out_ptr + offsets, x[None, :] + y[:, None], mask=mask)
    # END SOLUTION


def add_vec_block_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = x[j] + y[i], of shape (N1, N0), where x has N0 elements and y has N1."""
    # BEGIN SOLUTION task04
    n0, n1 = x.numel(), y.numel()
    out = torch.empty((n1, n0), dtype=x.dtype, device=x.device)
    grid = (triton.cdiv(n0, 64), triton.cdiv(n1, 32))
    add_vec_block_kernel[grid](x, y, out, n0, n1, BLOCK_N0=64, BLOCK_N1=32)
    return out
    # END SOLUTION
