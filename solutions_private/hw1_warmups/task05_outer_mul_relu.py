"""Task 5: an outer product and a ReLU, fused into one kernel.

Run the tests with: make test HW=hw1 TASK=task05
"""

import torch
import triton
import triton.language as tl


@triton.jit
def mul_relu_block_kernel(
    x_ptr, y_ptr, out_ptr, n0, n1, BLOCK_N0: tl.constexpr, BLOCK_N1: tl.constexpr
):
    """Each program writes one tile of BLOCK_N1 rows and BLOCK_N0 columns."""
    # BEGIN SOLUTION task05
    cols = tl.program_id(0) * BLOCK_N0 + tl.arange(0, BLOCK_N0)
    rows = tl.program_id(1) * BLOCK_N1 + tl.arange(0, BLOCK_N1)
    x = tl.load(x_ptr + cols, mask=cols < n0, other=0.0)
    y = tl.load(y_ptr + rows, mask=rows < n1, other=0.0)
    # The product never leaves the registers, so the ReLU costs no memory traffic.
    z = tl.maximum(x[None, :] * y[:, None], 0.0)
    mask = (rows[:, None] < n1) & (cols[None, :] < n0)
    tl.store(out_ptr + rows[:, None] * n0 + cols[None, :], z, mask=mask)
    # END SOLUTION


def mul_relu_block_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = max(x[j] * y[i], 0), of shape (N1, N0), where x has N0 elements and y has N1."""
    # BEGIN SOLUTION task05
    n0, n1 = x.numel(), y.numel()
    out = torch.empty((n1, n0), dtype=x.dtype, device=x.device)
    grid = (triton.cdiv(n0, 64), triton.cdiv(n1, 32))
    mul_relu_block_kernel[grid](x, y, out, n0, n1, BLOCK_N0=64, BLOCK_N1=32)
    return out
    # END SOLUTION
