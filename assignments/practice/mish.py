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
    raise NotImplementedError("mish")


def mish_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x * tanh(softplus(x)), where softplus(x) = log(1 + exp(x)). x has any shape."""
    raise NotImplementedError("mish")
