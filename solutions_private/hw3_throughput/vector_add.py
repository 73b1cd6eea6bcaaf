"""Add two vectors as fast as memory allows.

Run the tests with: make test HW=hw3 TASK=vector_add (or vector_add_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    # BEGIN SOLUTION vector_add
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    inside = offsets < n
    total = tl.load(x_ptr + offsets, mask=inside, other=0.0)
    total += tl.load(y_ptr + offsets, mask=inside, other=0.0)
    tl.store(out_ptr + offsets, total, mask=inside)
    # END SOLUTION


def vector_add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """out[i] = x[i] + y[i], for two float32 vectors of one length."""
    # BEGIN SOLUTION vector_add
    out = torch.empty_like(x)
    # Each of a program's 128 threads moves eight values, 16 bytes at a time.
    _add_kernel[(triton.cdiv(len(x), 1024),)](x, y, out, len(x), BLOCK_SIZE=1024)
    return out
    # END SOLUTION
