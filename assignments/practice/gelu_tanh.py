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
    raise NotImplementedError("gelu_tanh")


def gelu_tanh_triton(x: torch.Tensor) -> torch.Tensor:
    """out = x / 2 * (1 + tanh(sqrt(2 / π) * (x + 0.044715 * x³))). x has any shape."""
    raise NotImplementedError("gelu_tanh")
