"""R²: the share of the target's variance that a prediction explains.

Hint: the sum of y² minus n * mean² cancels to noise when the mean is large. Two passes avoid that.
For one pass, let each block measure its spread around its own mean.

Run the tests with: make test HW=practice TASK=r2_score
"""

import torch
import triton
import triton.language as tl


@triton.jit
def r2_score_kernel(pred_ptr, target_ptr, means_ptr, sums_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program sums up BLOCK_SIZE consecutive elements, for a second kernel to merge."""
    # BEGIN SOLUTION r2_score
    pid = tl.program_id(0)
    offsets = pid * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    pred = tl.load(pred_ptr + offsets, mask=mask, other=0.0)
    target = tl.load(target_ptr + offsets, mask=mask, other=0.0)
    residual = tl.sum((target - pred) * (target - pred), axis=0)
    mean = tl.sum(target, axis=0) / tl.minimum(n - pid * BLOCK_SIZE, BLOCK_SIZE)
    centred = tl.where(mask, target - mean, 0.0)  # a masked lane's 0 is far from the mean
    within = tl.sum(centred * centred, axis=0)
    tl.store(means_ptr + pid, mean)
    tl.atomic_add(sums_ptr, residual, sem="relaxed")
    tl.atomic_add(sums_ptr + 1, within, sem="relaxed")
    # END SOLUTION


# BEGIN SOLUTION r2_score
@triton.jit
def merge_kernel(means_ptr, sums_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr, LANES: tl.constexpr):
    """The whole spread is that within the blocks, plus that between their means."""
    block = tl.arange(0, LANES)
    counts = tl.minimum(tl.maximum(n - block * BLOCK_SIZE, 0), BLOCK_SIZE)
    means = tl.load(means_ptr + block, mask=counts > 0, other=0.0)
    shift = means - tl.sum(counts * means, axis=0) / n
    between = tl.sum(counts * shift * shift, axis=0)
    tl.store(out_ptr, 1 - tl.load(sums_ptr) / (tl.load(sums_ptr + 1) + between))


# END SOLUTION


def r2_score_triton(pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """1 - sum((target - pred)²) / sum((target - mean(target))²), of shape ().

    Both have N elements, up to 2^28. The target's standard deviation is at least 1/10,000 of its
    largest magnitude, and is not 0.
    """
    # BEGIN SOLUTION r2_score
    n = target.numel()
    blocks = triton.cdiv(n, 8192)
    means, out = target.new_empty(blocks), target.new_empty(())
    sums = target.new_zeros(2)  # of the squared errors, and of the spreads within blocks
    r2_score_kernel[(blocks,)](pred, target, means, sums, n, BLOCK_SIZE=8192, num_warps=8)
    lanes = triton.next_power_of_2(blocks)
    merge_kernel[(1,)](means, sums, out, n, BLOCK_SIZE=8192, LANES=lanes, num_warps=16)
    return out
    # END SOLUTION
