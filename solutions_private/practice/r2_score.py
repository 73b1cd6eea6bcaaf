"""R²: the share of the target's variance that a prediction explains.

Hint: the sum of y² minus n * mean² cancels to noise when the mean is large. Two passes avoid that.
For one pass, let each block measure its spread around its own mean.

Run the tests with: make test HW=practice TASK=r2_score
"""

import torch
import triton
import triton.language as tl


@triton.jit
def r2_score_kernel(pred_ptr, target_ptr, stats_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program sums up BLOCK_SIZE consecutive elements, for a second kernel to merge."""
    # BEGIN SOLUTION r2_score
    pid, blocks = tl.program_id(0), tl.num_programs(0)
    offsets = pid * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    pred = tl.load(pred_ptr + offsets, mask=mask, other=0.0)
    target = tl.load(target_ptr + offsets, mask=mask, other=0.0)
    mean = tl.sum(target, axis=0) / tl.minimum(n - pid * BLOCK_SIZE, BLOCK_SIZE)
    centred = tl.where(mask, target - mean, 0.0)  # a masked lane's 0 is far from the mean
    tl.store(stats_ptr + pid, mean)
    tl.store(stats_ptr + blocks + pid, tl.sum(centred * centred, axis=0))
    tl.store(stats_ptr + 2 * blocks + pid, tl.sum((target - pred) * (target - pred), axis=0))
    # END SOLUTION


# BEGIN SOLUTION r2_score
@triton.jit
def merge_kernel(stats_ptr, out_ptr, n, blocks, BLOCK_SIZE: tl.constexpr, LANES: tl.constexpr):
    """The whole spread is that within the blocks, plus that of their means."""
    block = tl.arange(0, LANES)
    mask = block < blocks
    means = tl.load(stats_ptr + block, mask=mask, other=0.0)
    within = tl.load(stats_ptr + blocks + block, mask=mask, other=0.0)
    residual = tl.load(stats_ptr + 2 * blocks + block, mask=mask, other=0.0)
    counts = tl.where(mask, tl.minimum(n - block * BLOCK_SIZE, BLOCK_SIZE), 0)
    shift = means - tl.sum(counts * means, axis=0) / n
    spread = tl.sum(within + counts * shift * shift, axis=0)
    tl.store(out_ptr, 1 - tl.sum(residual, axis=0) / spread)


# END SOLUTION


def r2_score_triton(pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """1 - sum((target - pred)²) / sum((target - mean(target))²), of shape ().

    Both have N elements, up to 2^28. The target's standard deviation is at least 1/10,000 of its
    largest magnitude, and is not 0.
    """
    # BEGIN SOLUTION r2_score
    n = target.numel()
    blocks = triton.cdiv(n, 4096)
    stats = target.new_empty((3, blocks))
    out = target.new_empty(())
    r2_score_kernel[(blocks,)](pred, target, stats, n, BLOCK_SIZE=4096)
    lanes = triton.next_power_of_2(blocks)
    merge_kernel[(1,)](stats, out, n, blocks, BLOCK_SIZE=4096, LANES=lanes, num_warps=16)
    return out
    # END SOLUTION
