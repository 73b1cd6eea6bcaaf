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
    # BEGIN SOLUTION silu
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = x * tl.sigmoid(x)  # where its exp(-x) overflows, the sigmoid is rightly 0
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def silu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x * sigmoid(x), where sigmoid(x) = 1 / (1 + exp(-x)). x has any shape."""
    # BEGIN SOLUTION silu
    n = x.numel()
    out = torch.empty_like(x)
    silu_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
