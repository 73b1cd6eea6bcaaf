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
    # BEGIN SOLUTION gelu_erf
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = 0.5 * x * (1 + tl.erf(x * SQRT_HALF))
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def gelu_erf_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x / 2 * (1 + erf(x / sqrt(2))). x has any shape."""
    # BEGIN SOLUTION gelu_erf
    n = x.numel()
    out = torch.empty_like(x)
    gelu_erf_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
