"""ELU: the identity on the right, and an exponential on the left.

Hint: both branches are computed in every lane. Does the one that you discard stay out of the
result when it is infinite?

Run the tests with: make test HW=practice TASK=elu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def elu_kernel(x_ptr, out_ptr, alpha, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION elu
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    # tl.where discards an infinite exp(x). A product with 0 would turn it into NaN.
    y = tl.where(x > 0, x, alpha * (tl.exp(x) - 1))
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def elu_triton(x: torch.Tensor, alpha: float) -> torch.Tensor:
    """out = x where x > 0, and alpha * (exp(x) - 1) elsewhere. x has any shape; 0 < alpha <= 4."""
    # BEGIN SOLUTION elu
    n = x.numel()
    out = torch.empty_like(x)
    elu_kernel[(triton.cdiv(n, 1024),)](x, out, alpha, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
