"""Dropout: first from a mask in memory, then from a seed alone.

Run the tests with: make test HW=hw3 TASK=dropout_mask (or dropout_seeded, dropout_seeded_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _dropout_mask_kernel(x_ptr, keep_ptr, out_ptr, n, p, BLOCK_SIZE: tl.constexpr):
    # BEGIN SOLUTION dropout_mask
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    keep = tl.load(keep_ptr + offsets, mask=offsets < n, other=0)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0.0)
    tl.store(out_ptr + offsets, tl.where(keep, x * (1 / (1 - p)), 0.0), mask=offsets < n)
    # END SOLUTION


def dropout_mask(x: torch.Tensor, keep: torch.Tensor, p: float) -> torch.Tensor:
    """out[i] = x[i] / (1 - p) where the bool keep[i] is true, and 0 elsewhere."""
    # BEGIN SOLUTION dropout_mask
    out = torch.empty_like(x)
    _dropout_mask_kernel[(triton.cdiv(len(x), 1024),)](x, keep, out, len(x), p, BLOCK_SIZE=1024)
    return out
    # END SOLUTION


@triton.jit
def _dropout_seeded_kernel(x_ptr, out_ptr, n, p, seed, BLOCK_SIZE: tl.constexpr):
    # BEGIN SOLUTION dropout_seeded
    pid = tl.program_id(0)
    offsets = pid * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0.0)
    # The generator makes four numbers from each counter, and tl.rand throws three away. Using all
    # four is what lets the arithmetic keep up with memory.
    a, b, c, d = tl.rand4x(seed, pid * (BLOCK_SIZE // 4) + tl.arange(0, BLOCK_SIZE // 4))
    chance = tl.interleave(tl.interleave(a, b), tl.interleave(c, d))
    tl.store(out_ptr + offsets, tl.where(chance >= p, x * (1 / (1 - p)), 0.0), mask=offsets < n)
    # END SOLUTION


def dropout_seeded(x: torch.Tensor, p: float, seed: int) -> torch.Tensor:
    """Each out[i] is, independently, 0 with probability p and x[i] / (1 - p) otherwise.

    The same seed makes the same choices, and another seed other ones. No mask is ever in memory.
    """
    # BEGIN SOLUTION dropout_seeded
    out = torch.empty_like(x)
    grid = (triton.cdiv(len(x), 1024),)
    _dropout_seeded_kernel[grid](x, out, len(x), p, seed, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
