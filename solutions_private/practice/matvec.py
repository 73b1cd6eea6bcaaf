"""A matrix times a vector.

Hint: each element of the matrix is used once, so memory sets the pace. Read along its rows, and
sum in float32.

Run the tests with: make test HW=practice TASK=matvec
"""

import torch
import triton
import triton.language as tl


@triton.jit
def matvec_kernel(a_ptr, x_ptr, out_ptr, m, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    """Each program walks along BLOCK_M rows, BLOCK_N columns at a time."""
    # BEGIN SOLUTION matvec
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    total = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for start in range(0, n, BLOCK_N):
        cols = start + tl.arange(0, BLOCK_N)
        mask = (rows[:, None] < m) & (cols[None, :] < n)
        a = tl.load(a_ptr + rows[:, None] * n + cols[None, :], mask=mask, other=0.0)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)  # one load serves all of the rows
        total += a * x
    tl.store(out_ptr + rows, tl.sum(total, axis=1), mask=rows < m)
    # END SOLUTION


def matvec_triton(a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum of a[i, j] * x[j] over j, where a has shape (M, N) and x has N elements."""
    # BEGIN SOLUTION matvec
    m, n = a.shape
    out = a.new_empty(m)
    matvec_kernel[(triton.cdiv(m, 4),)](a, x, out, m, n, BLOCK_M=4, BLOCK_N=512)
    return out
    # END SOLUTION
