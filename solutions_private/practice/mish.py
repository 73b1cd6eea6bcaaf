"""Mish: an input scaled by the tanh of its softplus.

Hint: softplus(100) is 100, yet exp(100) overflows. Write tanh(log(w)) without the log, and one
exponential is enough.

Run the tests with: make test HW=practice TASK=mish
"""

import torch
import triton
import triton.language as tl


@triton.jit
def mish_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION mish
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    # Past 20 the tanh is 1 in float32, so the cap changes nothing and prevents an overflow.
    e = tl.exp(tl.minimum(x, 20.0))
    # With w = 1 + e, tanh(log(w)) = (w² - 1) / (w² + 1), and w² - 1 = e * (e + 2).
    top = e * (e + 2)
    y = x * (top / (top + 2))
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def mish_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x * tanh(softplus(x)), where softplus(x) = log(1 + exp(x)). x has any shape."""
    # BEGIN SOLUTION mish
    n = x.numel()
    out = torch.empty_like(x)
    mish_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
