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
    raise NotImplementedError("task05")


def mul_relu_block_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i, j] = max(x[j] * y[i], 0), of shape (N1, N0), where x has N0 elements and y has N1."""
    raise NotImplementedError("task05")
