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
    raise NotImplementedError("affine_quantise")


def affine_quantise_triton(x: torch.Tensor, scale: float, zero_point: int) -> torch.Tensor:
    """q = clamp(round(x / scale) + zero_point, 0, 255), as uint8. A tie rounds to the even side.

    x has any shape, scale is at least 0.001, and zero_point is from 0 to 255.
    """
    raise NotImplementedError("affine_quantise")


@triton.jit
def affine_dequantise_kernel(q_ptr, out_ptr, scale, zero_point, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("affine_dequantise")


def affine_dequantise_triton(q: torch.Tensor, scale: float, zero_point: int) -> torch.Tensor:
    """out = (q - zero_point) * scale, as float32. q is uint8, of any shape."""
    raise NotImplementedError("affine_dequantise")
