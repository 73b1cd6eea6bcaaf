"""GLU: one half of each row gates the other. Then its backward pass.

Hint: a row of x is twice as long as a row of the result. In the backward pass, write the sigmoid's
derivative in terms of the sigmoid itself.

Run the tests with: make test HW=practice TASK=glu
and then: make test HW=practice TASK=glu_backward
"""

import torch
import triton
import triton.language as tl


@triton.jit
def glu_kernel(x_ptr, out_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    # BEGIN SOLUTION glu
    # One division for each program, rather than one for each element.
    blocks = tl.cdiv(h, BLOCK_SIZE)
    row = tl.program_id(0) // blocks
    cols = tl.program_id(0) % blocks * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < h
    a = tl.load(x_ptr + row * 2 * h + cols, mask=mask, other=0.0)
    b = tl.load(x_ptr + row * 2 * h + h + cols, mask=mask, other=0.0)
    y = a * tl.sigmoid(b)
    tl.store(out_ptr + row * h + cols, y, mask=mask)
    # END SOLUTION


def glu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * sigmoid(b), of shape (..., H).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    # BEGIN SOLUTION glu
    h = x.shape[-1] // 2
    out = x.new_empty((*x.shape[:-1], h))
    grid = (out.numel() // h * triton.cdiv(h, 1024),)
    glu_kernel[grid](x, out, h, BLOCK_SIZE=1024)
    return out
    # END SOLUTION


@triton.jit
def glu_backward_kernel(x_ptr, dy_ptr, dx_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    # BEGIN SOLUTION glu_backward
    # One division for each program, rather than one for each element.
    blocks = tl.cdiv(h, BLOCK_SIZE)
    row = tl.program_id(0) // blocks
    cols = tl.program_id(0) % blocks * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < h
    a = tl.load(x_ptr + row * 2 * h + cols, mask=mask, other=0.0)
    b = tl.load(x_ptr + row * 2 * h + h + cols, mask=mask, other=0.0)
    dy = tl.load(dy_ptr + row * h + cols, mask=mask, other=0.0)
    gate = tl.sigmoid(b)  # cheaper to compute again than to save and load
    slope = gate * (1 - gate)  # exp(-b) / (1 + exp(-b))² would be infinity over infinity
    tl.store(dx_ptr + row * 2 * h + cols, dy * gate, mask=mask)
    tl.store(dx_ptr + row * 2 * h + h + cols, dy * a * slope, mask=mask)
    # END SOLUTION


def glu_backward_triton(x: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
    """dx, shaped like x, from the gradient dy of glu_triton(x), of shape (..., H).

    The first half of dx is dy * sigmoid(b), and the second is dy * a * sigmoid'(b).
    """
    # BEGIN SOLUTION glu_backward
    h = dy.shape[-1]
    dx = torch.empty_like(x)
    grid = (dy.numel() // h * triton.cdiv(h, 1024),)
    glu_backward_kernel[grid](x, dy, dx, h, BLOCK_SIZE=1024)
    return dx
    # END SOLUTION
