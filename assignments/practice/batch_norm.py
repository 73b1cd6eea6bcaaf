"""Batch norm in training mode, and its backward pass.

Hint: give each program some neighbouring columns, and walk down them more than once. The mean of
x² minus mean² cancels to noise when the mean is large.

Run the tests with: make test HW=practice TASK=batch_norm
and then: make test HW=practice TASK=batch_norm_backward
"""

import torch
import triton
import triton.language as tl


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
    raise NotImplementedError("batch_norm")


def batch_norm_triton(
    x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor, eps: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """(y, mean, rstd), where x and y have shape (N, C), and the other four have C elements.

    mean is that of each column, and var the mean of (x - mean)², with N as its divisor.
    rstd = 1 / sqrt(var + eps), where eps > 0
    y = (x - mean) * rstd * gamma + beta
    """
    raise NotImplementedError("batch_norm")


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
    raise NotImplementedError("batch_norm_backward")


def batch_norm_backward_triton(
    dy: torch.Tensor, x: torch.Tensor, gamma: torch.Tensor, mean: torch.Tensor, rstd: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """(dx, dgamma, dbeta), from the gradient dy of y, and the forward pass's mean and rstd.

    With x_hat = (x - mean) * rstd, and sums that run down each column:
    dbeta = sum(dy)
    dgamma = sum(dy * x_hat)
    dx = gamma * rstd * (dy - (dbeta + x_hat * dgamma) / N)
    """
    raise NotImplementedError("batch_norm_backward")
