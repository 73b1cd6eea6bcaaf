"""Task 6: the gradient of task 5's result with respect to x.

Run the tests with: make test HW=hw1 TASK=task06
"""

import torch
import triton
import triton.language as tl


@triton.jit
def mul_relu_block_back_kernel(
    x_ptr, y_ptr, dz_ptr, dx_ptr, n0, n1, BLOCK_N0: tl.constexpr, BLOCK_N1: tl.constexpr
):
    """Every row of dz contributes to each element of dx."""
    # BEGIN SOLUTION task06
    cols = tl.program_id(0) * BLOCK_N0 + tl.arange(0, BLOCK_N0)
    rows = tl.program_id(1) * BLOCK_N1 + tl.arange(0, BLOCK_N1)
    x = tl.load(x_ptr + cols, mask=cols < n0, other=0.0)
    y = tl.load(y_ptr + rows, mask=rows < n1, other=0.0)
    mask = (rows[:, None] < n1) & (cols[None, :] < n0)
    dz = tl.load(dz_ptr + rows[:, None] * n0 + cols[None, :], mask=mask, other=0.0)
    active = x[None, :] * y[:, None] > 0
    partial = tl.sum(tl.where(active, y[:, None] * dz, 0.0), axis=0)
    # The programs above and below this one add to the same columns, at the same time.
    tl.atomic_add(dx_ptr + cols, partial, mask=cols < n0, sem="relaxed")
    # END SOLUTION


def mul_relu_block_back_triton(x: torch.Tensor, y: torch.Tensor, dz: torch.Tensor) -> torch.Tensor:
    """dx[j] = the sum of y[i] * dz[i, j] over those i where x[j] * y[i] > 0, of shape (N0,).

    x has N0 elements, y has N1, and dz has shape (N1, N0).
    """
    # BEGIN SOLUTION task06
    n0, n1 = x.numel(), y.numel()
    dx = torch.zeros_like(x)  # the atomics add to what is there
    grid = (triton.cdiv(n0, 64), triton.cdiv(n1, 32))
    mul_relu_block_back_kernel[grid](x, y, dz, dx, n0, n1, BLOCK_N0=64, BLOCK_N1=32)
    return dx
    # END SOLUTION
