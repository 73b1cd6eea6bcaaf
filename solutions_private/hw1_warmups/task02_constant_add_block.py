"""Task 2: add a constant to a vector of any length, one block for each program.

Run the tests with: make test HW=hw1 TASK=task02
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_block_kernel(x_ptr, out_ptr, const_val, n0, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION task02
    pid = tl.program_id(0)
    offsets = pid * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n0  # the last block hangs over the end
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, x + const_val, mask=mask)
    # END SOLUTION


def add_block_triton(x: torch.Tensor, const_val: float) -> torch.Tensor:
    """out[j] = x[j] + const_val, where x has N0 elements. A long x needs several programs."""
    # BEGIN SOLUTION task02
    n0 = x.numel()
    out = torch.empty_like(x)
    grid = (triton.cdiv(n0, 1024),)
    add_block_kernel[grid](x, out, const_val, n0, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
