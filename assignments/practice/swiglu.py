"""SwiGLU: a gate that uses SiLU.

Hint: torch stores silu(b) and reads it back. Your kernel need not. Keep the sigmoid finite for any
b.

Run the tests with: make test HW=practice TASK=swiglu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def swiglu_kernel(x_ptr, out_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    raise NotImplementedError("swiglu")


def swiglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * b * sigmoid(b), of shape (..., H).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    raise NotImplementedError("swiglu")
