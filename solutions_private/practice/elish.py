"""ELiSH: an ELU times a sigmoid.

Hint: the two branches share a factor. Try x = 100 and x = -100 on each exponential.

Run the tests with: make test HW=practice TASK=elish
"""

import torch
import triton
import triton.language as tl


@triton.jit
def elish_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION elish
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = tl.sigmoid(x) * tl.where(x > 0, x, tl.exp(x) - 1)
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def elish_triton(x: torch.Tensor) -> torch.Tensor:
    """out = sigmoid(x) * (x where x > 0, and exp(x) - 1 elsewhere). x has any shape."""
    # BEGIN SOLUTION elish
    n = x.numel()
    out = torch.empty_like(x)
    elish_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
