"""Dropout: first from a mask in memory, then from a seed alone.

Run the tests with: make test HW=hw3 TASK=dropout_mask (or dropout_seeded, dropout_seeded_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _dropout_mask_kernel(x_ptr, keep_ptr, out_ptr, n, p, BLOCK_SIZE: tl.constexpr):
    raise NotImplementedError("dropout_mask")


def dropout_mask(x: torch.Tensor, keep: torch.Tensor, p: float) -> torch.Tensor:
    """out[i] = x[i] / (1 - p) where the bool keep[i] is true, and 0 elsewhere."""
    raise NotImplementedError("dropout_mask")


@triton.jit
def _dropout_seeded_kernel(x_ptr, out_ptr, n, p, seed, BLOCK_SIZE: tl.constexpr):
    raise NotImplementedError("dropout_seeded")


def dropout_seeded(x: torch.Tensor, p: float, seed: int) -> torch.Tensor:
    """Each out[i] is, independently, 0 with probability p and x[i] / (1 - p) otherwise.

    The same seed makes the same choices, and another seed other ones. No mask is ever in memory.
    """
    raise NotImplementedError("dropout_seeded")
