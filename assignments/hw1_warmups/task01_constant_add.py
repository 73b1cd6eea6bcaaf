"""Task 1: add a constant to a short vector, in a single program.

Run the tests with: make test HW=hw1 TASK=task01
"""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x_ptr, out_ptr, const_val, BLOCK_SIZE: tl.constexpr):
    """One block covers the whole vector, so no lane needs a mask."""
    raise NotImplementedError("task01")


def add_triton(x: torch.Tensor, const_val: float) -> torch.Tensor:
    """out[j] = x[j] + const_val, where x has N0 elements and N0 is a power of two up to 4096."""
    out = torch.empty_like(x)
    add_kernel[(1,)](x, out, const_val, BLOCK_SIZE=x.numel())
    return out
