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
    raise NotImplementedError("glu")


def glu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = a * sigmoid(b), of shape (..., H).

    x has shape (..., 2H). a is the first half of its last axis, and b the second.
    """
    raise NotImplementedError("glu")


@triton.jit
def glu_backward_kernel(x_ptr, dy_ptr, dx_ptr, h, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE columns of both halves of one row."""
    raise NotImplementedError("glu_backward")


def glu_backward_triton(x: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
    """dx, shaped like x, from the gradient dy of glu_triton(x), of shape (..., H).

    The first half of dx is dy * sigmoid(b), and the second is dy * a * sigmoid'(b).
    """
    raise NotImplementedError("glu_backward")
