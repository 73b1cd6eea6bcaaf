"""The element-wise product: the pattern that most drills start from.

Hint: a contiguous tensor of any shape is one long vector. Its last block may be partial.

Run the tests with: make test HW=practice TASK=multiply
"""

import torch
import triton
import triton.language as tl


@triton.jit
def multiply_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("multiply")


def multiply_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out = x * y. The two have one shape, which can be any."""
    raise NotImplementedError("multiply")
