"""ReLU²: two operations for the memory traffic of one.

Hint: the order of the two steps matters.

Run the tests with: make test HW=practice TASK=relu_squared
"""

import torch
import triton
import triton.language as tl


@triton.jit
def relu_squared_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("relu_squared")


def relu_squared_triton(x: torch.Tensor) -> torch.Tensor:
    """out = max(x, 0)². x has any shape."""
    raise NotImplementedError("relu_squared")
