"""A row softmax that reads each row once.

Run the tests with: make test HW=hw3 TASK=fused_softmax (or fused_softmax_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax_kernel(x_ptr, out_ptr, n_rows, n_cols, ROWS: tl.constexpr, BLOCK_SIZE: tl.constexpr):
    raise NotImplementedError("fused_softmax")


def fused_softmax(x: torch.Tensor) -> torch.Tensor:
    """The softmax of each row of a float32 matrix with up to 16,384 columns."""
    raise NotImplementedError("fused_softmax")
