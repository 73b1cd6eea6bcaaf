"""A row softmax that reads each row once.

Run the tests with: make test HW=hw3 TASK=fused_softmax (or fused_softmax_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax_kernel(x_ptr, out_ptr, n_cols, BLOCK_SIZE: tl.constexpr):
    # BEGIN SOLUTION fused_softmax
    cols = tl.arange(0, BLOCK_SIZE)
    offsets = tl.program_id(0) * n_cols + cols
    # The whole row stays in registers, so the max, the sum and the division need no second read.
    x = tl.load(
        x_ptr + offsets, mask=cols < n_cols, other=float("-inf"), eviction_policy="evict_first"
    )
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + offsets, weights * (1 / tl.sum(weights, axis=0)), mask=cols < n_cols)
    # END SOLUTION


def fused_softmax(x: torch.Tensor) -> torch.Tensor:
    """The softmax of each row of a float32 matrix with up to 16,384 columns."""
    # BEGIN SOLUTION fused_softmax
    n_rows, n_cols = x.shape
    out = torch.empty_like(x)
    block = triton.next_power_of_2(n_cols)
    warps = max(1, block // (32 * 32))  # 32 values a thread: few barriers, and no spills
    _softmax_kernel[(n_rows,)](x, out, n_cols, BLOCK_SIZE=block, num_warps=warps)
    return out
    # END SOLUTION
