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
    raise NotImplementedError("task06")


def mul_relu_block_back_triton(x: torch.Tensor, y: torch.Tensor, dz: torch.Tensor) -> torch.Tensor:
    """dx[j] = the sum of y[i] * dz[i, j] over those i where x[j] * y[i] > 0, of shape (N0,).

    x has N0 elements, y has N1, and dz has shape (N1, N0).
    """
    raise NotImplementedError("task06")
