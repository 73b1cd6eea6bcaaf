"""Gauss-Jordan inversion with partial pivoting, for a batch of small matrices.

Hint: keep a whole matrix in one tile. A tile cannot be indexed, but tl.where and tl.sum can pick a
row out of it. The diagonal may hold a zero, or nearly one.

Run the tests with: make test HW=practice TASK=inverse
"""

import torch
import triton
import triton.language as tl


# BEGIN SOLUTION inverse
@triton.jit
def _eliminate(half, rows, column, pivot, best, k):
    """One step's row operations, on one half of [a | I]."""
    pivot_row = tl.sum(tl.where(rows == best, half, 0.0), axis=0) / pivot
    half -= column[:, None] * pivot_row
    # The swap: row k takes the place of the pivot's row, which the line above has cleared.
    row_k = tl.sum(tl.where(rows == k, half, 0.0), axis=0)
    return tl.where(rows == k, pivot_row, tl.where(rows == best, row_k, half))


# END SOLUTION


@triton.jit
def inverse_kernel(a_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program inverts one matrix."""
    # BEGIN SOLUTION inverse
    index = tl.arange(0, BLOCK_SIZE)
    rows, cols = index[:, None], index[None, :]
    offsets = (tl.program_id(0) * n + rows) * n + cols
    mask = (rows < n) & (cols < n)
    left = tl.load(a_ptr + offsets, mask=mask, other=0.0)  # a row of zeros never wins a pivot
    right = (rows == cols).to(tl.float32)
    for k in range(n):
        column = tl.sum(tl.where(cols == k, left, 0.0), axis=1)
        # The largest pivot keeps the multipliers small, and the rounding errors with them.
        best = tl.argmax(tl.where(index >= k, tl.abs(column), -1.0), axis=0)
        pivot = tl.sum(tl.where(index == best, column, 0.0), axis=0)
        left = _eliminate(left, rows, column, pivot, best, k)
        right = _eliminate(right, rows, column, pivot, best, k)
    tl.store(out_ptr + offsets, right, mask=mask)
    # END SOLUTION


def inverse_triton(a: torch.Tensor) -> torch.Tensor:
    """out[i] = the inverse of a[i], where a has shape (B, N, N) and N <= 64.

    Each matrix has a condition number of at most 100. Start from [a | I]. For each column k, swap
    into row k the row from k on with the largest magnitude there, divide it by that entry, and
    clear the column in every other row. That leaves [I | the inverse].
    """
    # BEGIN SOLUTION inverse
    batch, n, _ = a.shape
    out = torch.empty_like(a)
    size = triton.next_power_of_2(n)
    # Each step is a chain of reductions, and those across warps wait at barriers. So use as few
    # warps as will hold the tiles in registers: one, up to 32 × 32.
    inverse_kernel[(batch,)](a, out, n, BLOCK_SIZE=size, num_warps=max(1, size * size // 1024))
    return out
    # END SOLUTION
