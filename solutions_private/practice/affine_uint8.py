"""Affine quantisation to uint8, and back.

Hint: a cast cuts the fraction off, and floor(v + 0.5) sends every tie up: see libdevice.rint.
Arithmetic in uint8 wraps around.

Run the tests with: make test HW=practice TASK=affine_quantise
and then: make test HW=practice TASK=affine_dequantise
"""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def affine_quantise_kernel(x_ptr, q_ptr, scale, zero_point, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION affine_quantise
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    # Round first: an odd zero point would change which side of a tie is the even one.
    q = libdevice.rint(x / scale) + zero_point
    q = tl.minimum(tl.maximum(q, 0.0), 255.0)
    tl.store(q_ptr + offsets, q.to(tl.uint8), mask=mask)
    # END SOLUTION


def affine_quantise_triton(x: torch.Tensor, scale: float, zero_point: int) -> torch.Tensor:
    """q = clamp(round(x / scale) + zero_point, 0, 255), as uint8. A tie rounds to the even side.

    x has any shape, scale is at least 0.001, and zero_point is from 0 to 255.
    """
    # BEGIN SOLUTION affine_quantise
    n = x.numel()
    q = torch.empty_like(x, dtype=torch.uint8)
    affine_quantise_kernel[(triton.cdiv(n, 2048),)](x, q, scale, zero_point, n, BLOCK_SIZE=2048)
    return q
    # END SOLUTION


@triton.jit
def affine_dequantise_kernel(q_ptr, out_ptr, scale, zero_point, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION affine_dequantise
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    q = tl.load(q_ptr + offsets, mask=mask, other=0)
    # The difference can be negative, so leave uint8 before subtracting.
    tl.store(out_ptr + offsets, (q.to(tl.float32) - zero_point) * scale, mask=mask)
    # END SOLUTION


def affine_dequantise_triton(q: torch.Tensor, scale: float, zero_point: int) -> torch.Tensor:
    """out = (q - zero_point) * scale, as float32. q is uint8, of any shape."""
    # BEGIN SOLUTION affine_dequantise
    n = q.numel()
    out = torch.empty_like(q, dtype=torch.float32)
    affine_dequantise_kernel[(triton.cdiv(n, 1024),)](q, out, scale, zero_point, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
