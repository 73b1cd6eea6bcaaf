"""Gauss-Jordan inversion with partial pivoting, for a batch of small matrices.

Hint: keep a whole matrix in one tile. A tile cannot be indexed, but tl.where and tl.sum can pick a
row out of it. The diagonal may hold a zero, or nearly one.

Run the tests with: make test HW=practice TASK=inverse
"""

import torch
import triton
import triton.language as tl


@triton.jit
def inverse_kernel(a_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program inverts one matrix."""
    raise NotImplementedError("inverse")


def inverse_triton(a: torch.Tensor) -> torch.Tensor:
    """out[i] = the inverse of a[i], where a has shape (B, N, N) and N <= 64.

    Each matrix has a condition number of at most 100. Start from [a | I]. For each column k, swap
    into row k the row from k on with the largest magnitude there, divide it by that entry, and
    clear the column in every other row. That leaves [I | the inverse].
    """
    raise NotImplementedError("inverse")
