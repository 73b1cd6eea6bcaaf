"""ReLU²: two operations for the memory traffic of one.

Hint: the order of the two steps matters.

Run the tests with: make test HW=practice TASK=relu_squared
"""

import torch
import triton
import triton.language as tl


@triton.jit
def relu_squared_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION relu_squared
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    positive = tl.maximum(x, 0.0)
    y = positive * positive
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def relu_squared_triton(x: torch.Tensor) -> torch.Tensor:
    """out = max(x, 0)². x has any shape."""
    # BEGIN SOLUTION relu_squared
    n = x.numel()
    out = torch.empty_like(x)
    relu_squared_kernel[(triton.cdiv(n, 1024),)](x, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
