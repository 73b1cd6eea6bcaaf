"""GEGLU: a gate that uses GELU.

Hint: this is GLU's indexing with another function. Which half goes through it?

Run the tests with: make test HW=practice TASK=geglu
"""

import torch
import triton
import triton.language as tl

SQRT_HALF = tl.constexpr(0.7071067811865476)


@triton.jit
def geglu_kernel(x_ptr, out_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    raise NotImplementedError("geglu")


def geglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * gelu(b), of shape (..., H), where gelu(b) = b / 2 * (1 + erf(b / sqrt(2))).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    raise NotImplementedError("geglu")
