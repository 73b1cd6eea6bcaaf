"""Smooth SwiGLU: SwiGLU's result goes through SiLU once more.

Hint: s is a product, so exp(s) can overflow when a and b are only about 10.

Run the tests with: make test HW=practice TASK=smooth_swiglu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def smooth_swiglu_kernel(x_ptr, out_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    raise NotImplementedError("smooth_swiglu")


def smooth_swiglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = s * sigmoid(s), of shape (..., H), where s = a * b * sigmoid(b).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    raise NotImplementedError("smooth_swiglu")
