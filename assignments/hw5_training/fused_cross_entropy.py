"""Cross-entropy whose gradient takes the logits' place.

Run the tests with: make test HW=hw5 TASK=fused_cross_entropy
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _cross_entropy_kernel(
    logits_ptr, targets_ptr, losses_ptr, row_stride, V, ignore_index, scale, BLOCK: tl.constexpr
):
    """One row's loss and gradient, BLOCK logits at a time. You may change the arguments."""
    raise NotImplementedError("fused_cross_entropy")


def cross_entropy_(
    logits: torch.Tensor, targets: torch.Tensor, ignore_index: int, scale: float
) -> torch.Tensor:
    """Return each row's loss in float32, and overwrite logits with scale times its gradient.

    logits is (M, V), float32 or bfloat16, and its rows may have gaps between them. A row whose
    target is ignore_index has a loss and a gradient of 0.
    """
    raise NotImplementedError("fused_cross_entropy")
