"""Triplet loss: is each anchor nearer to its positive than to its negative?

Hint: finish a row's sums before the square roots. Expanding |a - p|² into three sums loses the
distance between points that are far from the origin.

Run the tests with: make test HW=practice TASK=triplet_loss
"""

import torch
import triton
import triton.language as tl


@triton.jit
def triplet_loss_kernel(
    anchor_ptr, positive_ptr, negative_ptr, out_ptr, margin, n, d, BLOCK_SIZE: tl.constexpr
):
    """Each program handles one triplet."""
    raise NotImplementedError("triplet_loss")


def triplet_loss_triton(
    anchor: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor, margin: float
) -> torch.Tensor:
    """The mean over rows of max(|anchor - positive| - |anchor - negative| + margin, 0).

    The three have shape (N, D), |v| is the Euclidean length, and the result has shape ().
    """
    raise NotImplementedError("triplet_loss")
