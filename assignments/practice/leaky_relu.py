"""Leaky ReLU: a ReLU that lets some of a negative input through.

Hint: a kernel chooses lane by lane with tl.where. Is a maximum the same thing for every slope?

Run the tests with: make test HW=practice TASK=leaky_relu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def leaky_relu_kernel(x_ptr, out_ptr, slope, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("leaky_relu")


def leaky_relu_triton(x: torch.Tensor, slope: float) -> torch.Tensor:
    """out = x where x > 0, and slope * x elsewhere. x has any shape, and 0 <= slope <= 4."""
    raise NotImplementedError("leaky_relu")
