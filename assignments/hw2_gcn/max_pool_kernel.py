"""Max pooling over a graph's nodes, forward and backward.

You write the kernels and their launchers, and may change the kernels' arguments or add kernels.
Run the tests with: make test HW=hw2 TASK=max_pool_forward (or max_pool_backward, max_pool_speed)
"""

from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def _max_pool_kernel_forward(
    x_ptr, values_ptr, indices_ptr, n_rows, n_cols, BLOCK_N: tl.constexpr, BLOCK_C: tl.constexpr
):
    """Find each column's largest value, and the first row that holds it."""
    raise NotImplementedError("max_pool_forward")


def _max_pool_triton_forward(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """values[c] = the largest x[n, c] over n, and indices[c] = the first n that holds it.

    x has shape (N, C). Both results have shape (C,): values in float32, indices in int64.
    """
    raise NotImplementedError("max_pool_forward")


@triton.jit
def _max_pool_kernel_backward(indices_ptr, grad_ptr, out_ptr, n_cols, BLOCK_SIZE: tl.constexpr):
    """Send each column's gradient to the row that won it."""
    raise NotImplementedError("max_pool_backward")


def _max_pool_triton_backward(
    indices: torch.Tensor, grad: torch.Tensor, shape: tuple[int, int]
) -> torch.Tensor:
    """out[indices[c], c] = grad[c], and 0 elsewhere. out has the forward input's shape (N, C)."""
    raise NotImplementedError("max_pool_backward")


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        values, indices = _max_pool_triton_forward(x.contiguous())
        ctx.save_for_backward(indices)
        ctx.shape = x.shape
        return values

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        # Autograd may pass an expanded gradient, whose elements all share one address.
        return _max_pool_triton_backward(ctx.saved_tensors[0], grad.contiguous(), ctx.shape)


def custom_max_pool(x: torch.Tensor) -> torch.Tensor:
    return _MaxPool.apply(x)


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="max_pool_forward", backward="max_pool_backward")
