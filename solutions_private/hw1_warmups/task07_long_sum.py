"""Task 7: sum rows that are too long to load at once.

Run the tests with: make test HW=hw1 TASK=task07
"""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_kernel(x_ptr, out_ptr, n0, t, BLOCK_N0: tl.constexpr, BLOCK_T: tl.constexpr):
    """Each program walks along BLOCK_N0 rows, BLOCK_T columns at a time."""
    # BEGIN SOLUTION task07
    rows = tl.program_id(0) * BLOCK_N0 + tl.arange(0, BLOCK_N0)
    # Adding tiles lane by lane is cheap. Lanes have to talk only once, after the loop.
    total = tl.zeros((BLOCK_N0, BLOCK_T), dtype=tl.float32)
    for start in range(0, t, BLOCK_T):
        cols = start + tl.arange(0, BLOCK_T)
        mask = (rows[:, None] < n0) & (cols[None, :] < t)
        total += tl.load(x_ptr + rows[:, None] * t + cols[None, :], mask=mask, other=0.0)
    tl.store(out_ptr + rows, tl.sum(total, axis=1), mask=rows < n0)
    # END SOLUTION


def sum_triton(x: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum of x[i, j] over j, of shape (N0,), where x has shape (N0, T)."""
    # BEGIN SOLUTION task07
    n0, t = x.shape
    out = torch.empty(n0, dtype=x.dtype, device=x.device)
    sum_kernel[(triton.cdiv(n0, 4),)](x, out, n0, t, BLOCK_N0=4, BLOCK_T=512)
    return out
    # END SOLUTION
