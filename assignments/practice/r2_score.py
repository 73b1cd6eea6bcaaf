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
    raise NotImplementedError("r2_score")


def r2_score_triton(pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """1 - sum((target - pred)²) / sum((target - mean(target))²), of shape ().

    Both have N elements, up to 2^28. The target's standard deviation is at least 1/10,000 of its
    largest magnitude, and is not 0.
    """
    raise NotImplementedError("r2_score")
