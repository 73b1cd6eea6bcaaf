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
    # BEGIN SOLUTION multiply
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = tl.load(y_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, x * y, mask=mask)
    # END SOLUTION


def multiply_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out = x * y. The two have one shape, which can be any."""
    # BEGIN SOLUTION multiply
    n = x.numel()
    out = torch.empty_like(x)
    multiply_kernel[(triton.cdiv(n, 1024),)](x, y, out, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
