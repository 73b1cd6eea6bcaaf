"""The dot product: many programs, one number.

Hint: tl.dot is for matrices; this takes tl.sum. If programs add to one address, what must it hold
beforehand?

Run the tests with: make test HW=practice TASK=dot
"""

import torch
import triton
import triton.language as tl


@triton.jit
def dot_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program sums BLOCK_SIZE consecutive products."""
    raise NotImplementedError("dot")


def dot_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The sum of x[i] * y[i], of shape (). Both have N elements."""
    raise NotImplementedError("dot")
