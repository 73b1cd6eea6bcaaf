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
    # BEGIN SOLUTION smooth_swiglu
    # One division for each program, rather than one for each element.
    blocks = tl.cdiv(h, BLOCK_SIZE)
    row = tl.program_id(0) // blocks
    cols = tl.program_id(0) % blocks * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < h
    a = tl.load(x_ptr + row * 2 * h + cols, mask=mask, other=0.0)
    b = tl.load(x_ptr + row * 2 * h + h + cols, mask=mask, other=0.0)
    s = a * b * tl.sigmoid(b)
    y = s * tl.sigmoid(s)
    tl.store(out_ptr + row * h + cols, y, mask=mask)
    # END SOLUTION


def smooth_swiglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = s * sigmoid(s), of shape (..., H), where s = a * b * sigmoid(b).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    # BEGIN SOLUTION smooth_swiglu
    h = x.shape[-1] // 2
    out = x.new_empty((*x.shape[:-1], h))
    grid = (out.numel() // h * triton.cdiv(h, 1024),)
    smooth_swiglu_kernel[grid](x, out, h, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
