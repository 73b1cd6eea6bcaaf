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
    # BEGIN SOLUTION geglu
    # One division for each program, rather than one for each element.
    blocks = tl.cdiv(h, BLOCK_SIZE)
    row = tl.program_id(0) // blocks
    cols = tl.program_id(0) % blocks * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < h
    a = tl.load(x_ptr + row * 2 * h + cols, mask=mask, other=0.0)
    b = tl.load(x_ptr + row * 2 * h + h + cols, mask=mask, other=0.0)
    y = a * 0.5 * b * (1 + tl.erf(b * SQRT_HALF))
    tl.store(out_ptr + row * h + cols, y, mask=mask)
    # END SOLUTION


def geglu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * gelu(b), of shape (..., H), where gelu(b) = b / 2 * (1 + erf(b / sqrt(2))).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    # BEGIN SOLUTION geglu
    h = x.shape[-1] // 2
    out = x.new_empty((*x.shape[:-1], h))
    grid = (out.numel() // h * triton.cdiv(h, 1024),)
    geglu_kernel[grid](x, out, h, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
