"""A row softmax that reads each row once.

Run the tests with: make test HW=hw3 TASK=fused_softmax (or fused_softmax_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax_kernel(x_ptr, out_ptr, n_rows, n_cols, ROWS: tl.constexpr, BLOCK_SIZE: tl.constexpr):
    # BEGIN SOLUTION fused_softmax
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    cols = tl.arange(0, BLOCK_SIZE)
    offsets = rows[:, None] * n_cols + cols[None, :]
    mask = (rows[:, None] < n_rows) & (cols[None, :] < n_cols)
    # Whole rows stay in registers, so the max, the sum and the division need no second read.
    x = tl.load(x_ptr + offsets, mask=mask, other=float("-inf"))
    weights = tl.exp(x - tl.max(x, axis=1)[:, None])
    tl.store(out_ptr + offsets, weights * (1 / tl.sum(weights, axis=1))[:, None], mask=mask)
    # END SOLUTION


def fused_softmax(x: torch.Tensor) -> torch.Tensor:
    """The softmax of each row of a float32 matrix with up to 16,384 columns."""
    # BEGIN SOLUTION fused_softmax
    n_rows, n_cols = x.shape
    out = torch.empty_like(x)
    block = triton.next_power_of_2(n_cols)
    rows = 2 if block <= 1024 else 1  # a short row is too little work for a program
    warps = max(1, rows * block // (32 * 16))  # 16 values for each thread
    _softmax_kernel[(triton.cdiv(n_rows, rows),)](
        x, out, n_rows, n_cols, ROWS=rows, BLOCK_SIZE=block, num_warps=warps
    )
    return out
    # END SOLUTION
