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
    # BEGIN SOLUTION triplet_loss
    row_start = tl.program_id(0) * d
    near = tl.zeros((BLOCK_SIZE,), dtype=tl.float32)
    far = tl.zeros((BLOCK_SIZE,), dtype=tl.float32)
    for start in range(0, d, BLOCK_SIZE):
        cols = start + tl.arange(0, BLOCK_SIZE)
        mask = cols < d
        anchor = tl.load(anchor_ptr + row_start + cols, mask=mask, other=0.0)
        positive = tl.load(positive_ptr + row_start + cols, mask=mask, other=0.0)
        negative = tl.load(negative_ptr + row_start + cols, mask=mask, other=0.0)
        # Subtracting first keeps the digits in which two nearby points differ.
        near += (anchor - positive) * (anchor - positive)
        far += (anchor - negative) * (anchor - negative)
    gap = tl.sqrt(tl.sum(near, axis=0)) - tl.sqrt(tl.sum(far, axis=0))
    tl.atomic_add(out_ptr, tl.maximum(gap + margin, 0.0) / n, sem="relaxed")
    # END SOLUTION


def triplet_loss_triton(
    anchor: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor, margin: float
) -> torch.Tensor:
    """The mean over rows of max(|anchor - positive| - |anchor - negative| + margin, 0).

    The three have shape (N, D), |v| is the Euclidean length, and the result has shape ().
    """
    # BEGIN SOLUTION triplet_loss
    n, d = anchor.shape
    out = anchor.new_zeros(())  # the atomics add to what is there
    triplet_loss_kernel[(n,)](anchor, positive, negative, out, margin, n, d, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
