"""SiLU, also called Swish: an input scaled by its own sigmoid.

Hint: exp overflows to infinity above 88.7. One over infinity is a harmless zero, but infinity over
infinity is NaN.

Run the tests with: make test HW=practice TASK=silu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def silu_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("silu")


def silu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x * sigmoid(x), where sigmoid(x) = 1 / (1 + exp(-x)). x has any shape."""
    raise NotImplementedError("silu")
