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
    # BEGIN SOLUTION fused_cross_entropy
    row = tl.program_id(0)
    logits_ptr += row.to(tl.int64) * row_stride  # the logits can pass 2^31 elements
    target = tl.load(targets_ptr + row)
    if target == ignore_index:
        tl.store(losses_ptr + row, 0.0)
        for start in range(0, V, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            tl.store(logits_ptr + cols, 0.0, mask=cols < V)
    else:
        chosen = tl.load(logits_ptr + target).to(tl.float32)  # while it is still there
        top, total = float("-inf"), 0.0
        for start in range(0, V, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(logits_ptr + cols, mask=cols < V, other=float("-inf")).to(tl.float32)
            new_top = tl.maximum(top, tl.max(x, axis=0))
            rescale = tl.exp(top - new_top)
            total = total * rescale + tl.sum(tl.exp(x - new_top), axis=0)
            top = new_top
        log_total = top + tl.log(total)
        tl.store(losses_ptr + row, log_total - chosen)

        # Each lane overwrites only what it has just read. The log-sum-exp normalises it.
        for start in range(0, V, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            logit = tl.load(logits_ptr + cols, mask=cols < V, other=float("-inf"))
            p = tl.exp(logit.to(tl.float32) - log_total)
            gradient = tl.where(cols == target.to(tl.int32), p - 1, p)
            tl.store(logits_ptr + cols, scale * gradient, mask=cols < V)
    # END SOLUTION


def cross_entropy_(
    logits: torch.Tensor, targets: torch.Tensor, ignore_index: int, scale: float
) -> torch.Tensor:
    """Return each row's loss in float32, and overwrite logits with scale times its gradient.

    logits is (M, V), float32 or bfloat16, and its rows may have gaps between them. A row whose
    target is ignore_index has a loss and a gradient of 0.
    """
    # BEGIN SOLUTION fused_cross_entropy
    M, V = logits.shape
    losses = logits.new_empty(M, dtype=torch.float32)
    block = min(triton.next_power_of_2(V), 8192)
    _cross_entropy_kernel[(M,)](
        logits, targets, losses, logits.stride(0), V, ignore_index, scale, block,
        num_warps=max(1, block // 512),
    )  # fmt: skip
    return losses
    # END SOLUTION
