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
    # BEGIN SOLUTION dot
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    y = tl.load(y_ptr + offsets, mask=mask, other=0.0)
    # Programs run at the same time, so a load, an add and a store would lose updates.
    tl.atomic_add(out_ptr, tl.sum(x * y, axis=0), sem="relaxed")
    # END SOLUTION


def dot_triton(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The sum of x[i] * y[i], of shape (). Both have N elements."""
    # BEGIN SOLUTION dot
    n = x.numel()
    out = x.new_zeros(())  # the atomics add to what is there
    dot_kernel[(triton.cdiv(n, 4096),)](x, y, out, n, BLOCK_SIZE=4096)
    return out
    # END SOLUTION
