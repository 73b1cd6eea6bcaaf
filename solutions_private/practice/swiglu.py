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
    # BEGIN SOLUTION swiglu
    # One division for each program, rather than one for each element.
    blocks = tl.cdiv(h, BLOCK_SIZE)
    row = tl.program_id(0) // blocks
    cols = tl.program_id(0) % blocks * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < h
    a = tl.load(x_ptr + row * 2 * h + cols, mask=mask, other=0.0)
    b = tl.load(x_ptr + row * 2 * h + h + cols, mask=mask, other=0.0)
    y = a * b * tl.sigmoid(b)
    tl.store(out_ptr + row * h + cols, y, mask=mask)
    # END SOLUTION


def swiglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * b * sigmoid(b), of shape (..., H).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    # BEGIN SOLUTION swiglu
    h = x.shape[-1] // 2
    out = x.new_empty((*x.shape[:-1], h))
    grid = (out.numel() // h * triton.cdiv(h, 1024),)
    swiglu_kernel[grid](x, out, h, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
