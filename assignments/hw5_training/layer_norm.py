"""LayerNorm and its gradients, as a function that autograd can differentiate.

Run the tests with: make test HW=hw5 TASK=layer_norm (or layer_norm_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _normalise_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, mean_ptr, rstd_ptr, M, N, eps,
    ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Normalise ROWS whole rows, and note each one's mean and 1 / √(variance + eps).

    You may change the arguments of both kernels.
    """
    raise NotImplementedError("layer_norm")


@triton.jit
def _gradients_kernel(
    x_ptr, weight_ptr, mean_ptr, rstd_ptr, dy_ptr, dx_ptr, partial_ptr, M, N, dy_row, dy_col,
    ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Write dx for a share of the rows, ROWS at a time, and that share's part of dw and db."""
    raise NotImplementedError("layer_norm")


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float):
        """x is (M, N), and weight and bias are (N,): contiguous, all float32 or all bfloat16."""
        raise NotImplementedError("layer_norm")

    @staticmethod
    def backward(ctx, dy: torch.Tensor):
        """Return dx, dw, db, and None for eps. dy has any strides, 0 included."""
        raise NotImplementedError("layer_norm")
