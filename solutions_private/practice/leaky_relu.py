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
    # BEGIN SOLUTION leaky_relu
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = tl.where(x > 0, x, slope * x)  # max(x, slope * x) is right only up to a slope of 1
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def leaky_relu_triton(x: torch.Tensor, slope: float) -> torch.Tensor:
    """out = x where x > 0, and slope * x elsewhere. x has any shape, and 0 <= slope <= 4."""
    # BEGIN SOLUTION leaky_relu
    n = x.numel()
    out = torch.empty_like(x)
    leaky_relu_kernel[(triton.cdiv(n, 1024),)](x, out, slope, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
