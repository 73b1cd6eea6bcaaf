"""GELU in its tanh form, as in GPT-2.

Hint: the cube makes exp overflow when x is only about 10. Simplify (1 + tanh(u)) / 2 first.

Run the tests with: make test HW=practice TASK=gelu_tanh
"""

import torch
import triton
import triton.language as tl

SQRT_2_OVER_PI = tl.constexpr(0.7978845608028654)


@triton.jit
def gelu_tanh_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION gelu_tanh
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    u = SQRT_2_OVER_PI * (x + 0.044715 * x * x * x)
    y = x * tl.sigmoid(2 * u)  # (1 + tanh(u)) / 2 is sigmoid(2u)
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def gelu_tanh_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x / 2 * (1 + tanh(sqrt(2 / π) * (x + 0.044715 * x³))). x has any shape."""
    # BEGIN SOLUTION gelu_tanh
    n = x.numel()
    out = torch.empty_like(x)
    gelu_tanh_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
