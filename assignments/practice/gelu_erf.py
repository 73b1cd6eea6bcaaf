"""GELU: an input scaled by the chance that a standard normal value is below it.

Hint: Triton has tl.erf. The tanh form is close to this one, but not close enough to pass.

Run the tests with: make test HW=practice TASK=gelu_erf
"""

import torch
import triton
import triton.language as tl

SQRT_HALF = tl.constexpr(0.7071067811865476)


@triton.jit
def gelu_erf_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("gelu_erf")


def gelu_erf_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x / 2 * (1 + erf(x / sqrt(2))). x has any shape."""
    raise NotImplementedError("gelu_erf")
