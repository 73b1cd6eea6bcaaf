"""Add two vectors as fast as memory allows.

Run the tests with: make test HW=hw3 TASK=vector_add (or vector_add_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    raise NotImplementedError("vector_add")


def vector_add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i] = x[i] + y[i], for two float32 vectors of one length."""
    raise NotImplementedError("vector_add")
