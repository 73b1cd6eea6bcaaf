"""SELU: an ELU whose constants keep the mean at 0 and the variance at 1.

Hint: a kernel can read a global only if it is a tl.constexpr. SCALE applies to both branches.

Run the tests with: make test HW=practice TASK=selu
"""

import torch
import triton
import triton.language as tl

ALPHA = tl.constexpr(1.6732632423543772)
SCALE = tl.constexpr(1.0507009873554805)


@triton.jit
def selu_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION selu
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = SCALE * tl.where(x > 0, x, ALPHA * (tl.exp(x) - 1))
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def selu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = SCALE * (x where x > 0, and ALPHA * (exp(x) - 1) elsewhere). x has any shape."""
    # BEGIN SOLUTION selu
    n = x.numel()
    out = torch.empty_like(x)
    selu_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
