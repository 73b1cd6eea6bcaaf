"""Batch norm in training mode, and its backward pass.

Hint: give each program some neighbouring columns, and walk down them more than once. The mean of
x² minus mean² cancels to noise when the mean is large.

Run the tests with: make test HW=practice TASK=batch_norm
and then: make test HW=practice TASK=batch_norm_backward
"""

import torch
import triton
import triton.language as tl


# BEGIN SOLUTION batch_norm
@triton.jit
def _tile(start, cols, n, c, BLOCK_N: tl.constexpr):
    """The offsets and the mask of these columns, in BLOCK_N rows from `start` on."""
    rows = start + tl.arange(0, BLOCK_N)
    return rows[:, None] * c + cols[None, :], (rows[:, None] < n) & (cols[None, :] < c)


# END SOLUTION


@triton.jit
def batch_norm_kernel(
    x_ptr,
    gamma_ptr,
    beta_ptr,
    y_ptr,
    mean_ptr,
    rstd_ptr,
    eps,
    n,
    c,
    BLOCK_N: tl.constexpr,
    BLOCK_C: tl.constexpr,
):
    """Each program handles BLOCK_C columns, BLOCK_N rows at a time."""
    # BEGIN SOLUTION batch_norm
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    total = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.float32)
    for start in range(0, n, BLOCK_N):
        offsets, mask = _tile(start, cols, n, c, BLOCK_N)
        total += tl.load(x_ptr + offsets, mask=mask, other=0.0)
    mean = tl.sum(total, axis=0) / n

    # A pass of its own for the variance: subtracting first keeps the digits that matter.
    squares = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.float32)
    for start in range(0, n, BLOCK_N):
        offsets, mask = _tile(start, cols, n, c, BLOCK_N)
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
        squares += tl.where(mask, (x - mean) * (x - mean), 0.0)
    rstd = tl.rsqrt(tl.sum(squares, axis=0) / n + eps)
    tl.store(mean_ptr + cols, mean, mask=cols < c)
    tl.store(rstd_ptr + cols, rstd, mask=cols < c)

    gamma = tl.load(gamma_ptr + cols, mask=cols < c, other=0.0)
    beta = tl.load(beta_ptr + cols, mask=cols < c, other=0.0)
    for start in range(0, n, BLOCK_N):
        offsets, mask = _tile(start, cols, n, c, BLOCK_N)
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
        tl.store(y_ptr + offsets, (x - mean) * rstd * gamma + beta, mask=mask)
    # END SOLUTION


def batch_norm_triton(
    x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor, eps: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """(y, mean, rstd), where x and y have shape (N, C), and the other four have C elements.

    mean is that of each column, and var the mean of (x - mean)², with N as its divisor.
    rstd = 1 / sqrt(var + eps), where eps > 0
    y = (x - mean) * rstd * gamma + beta
    """
    # BEGIN SOLUTION batch_norm
    n, c = x.shape
    y, mean, rstd = torch.empty_like(x), x.new_empty(c), x.new_empty(c)
    # There are few programs, so each needs many loads in flight to keep the memory busy: hence
    # tall tiles, and enough warps to hold them.
    batch_norm_kernel[(triton.cdiv(c, 32),)](
        x, gamma, beta, y, mean, rstd, eps, n, c, BLOCK_N=1024, BLOCK_C=32, num_warps=16
    )
    return y, mean, rstd
    # END SOLUTION


@triton.jit
def batch_norm_backward_kernel(
    dy_ptr,
    x_ptr,
    gamma_ptr,
    mean_ptr,
    rstd_ptr,
    dx_ptr,
    dgamma_ptr,
    dbeta_ptr,
    n,
    c,
    BLOCK_N: tl.constexpr,
    BLOCK_C: tl.constexpr,
):
    """Each program handles BLOCK_C columns, BLOCK_N rows at a time."""
    # BEGIN SOLUTION batch_norm_backward
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    gamma = tl.load(gamma_ptr + cols, mask=cols < c, other=0.0)
    mean = tl.load(mean_ptr + cols, mask=cols < c, other=0.0)
    rstd = tl.load(rstd_ptr + cols, mask=cols < c, other=0.0)
    plain = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.float32)
    weighted = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.float32)
    for start in range(0, n, BLOCK_N):
        offsets, mask = _tile(start, cols, n, c, BLOCK_N)
        dy = tl.load(dy_ptr + offsets, mask=mask, other=0.0)
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
        plain += dy
        weighted += dy * (x - mean) * rstd
    dbeta, dgamma = tl.sum(plain, axis=0), tl.sum(weighted, axis=0)
    tl.store(dbeta_ptr + cols, dbeta, mask=cols < c)
    tl.store(dgamma_ptr + cols, dgamma, mask=cols < c)

    # Every x moves its column's mean and variance, so dx needs both finished sums.
    for start in range(0, n, BLOCK_N):
        offsets, mask = _tile(start, cols, n, c, BLOCK_N)
        dy = tl.load(dy_ptr + offsets, mask=mask, other=0.0)  # for the second time
        x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
        dx = gamma * rstd * (dy - (dbeta + (x - mean) * rstd * dgamma) / n)
        tl.store(dx_ptr + offsets, dx, mask=mask)
    # END SOLUTION


def batch_norm_backward_triton(
    dy: torch.Tensor, x: torch.Tensor, gamma: torch.Tensor, mean: torch.Tensor, rstd: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """(dx, dgamma, dbeta), from the gradient dy of y, and the forward pass's mean and rstd.

    With x_hat = (x - mean) * rstd, and sums that run down each column:
    dbeta = sum(dy)
    dgamma = sum(dy * x_hat)
    dx = gamma * rstd * (dy - (dbeta + x_hat * dgamma) / N)
    """
    # BEGIN SOLUTION batch_norm_backward
    n, c = x.shape
    results = torch.empty_like(x), x.new_empty(c), x.new_empty(c)
    # Shorter tiles than the forward pass's: each step loads two, and two sums stay in registers.
    batch_norm_backward_kernel[(triton.cdiv(c, 32),)](
        dy, x, gamma, mean, rstd, *results, n, c, BLOCK_N=256, BLOCK_C=32, num_warps=8
    )
    return results
    # END SOLUTION
