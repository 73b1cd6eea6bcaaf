"""Task 2: add a constant to a vector of any length, one block for each program.

Run the tests with: make test HW=hw1 TASK=task02
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_block_kernel(x_ptr, out_ptr, const_val, n0, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("task02")


def add_block_triton(x: torch.Tensor, const_val: float) -> torch.Tensor:
    """out[j] = x[j] + const_val, where x has N0 elements. A long x needs several programs."""
    raise NotImplementedError("task02")
