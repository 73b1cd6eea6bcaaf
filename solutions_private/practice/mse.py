"""Mean squared error: a reduction across programs.

Hint: programs cannot see each other's sums. Combine them with an atomic, or in a second kernel.
Subtract before you square.

Run the tests with: make test HW=practice TASK=mse
"""

import torch
import triton
import triton.language as tl


@triton.jit
def mse_kernel(pred_ptr, target_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program sums BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION mse
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    pred = tl.load(pred_ptr + offsets, mask=mask, other=0.0)
    target = tl.load(target_ptr + offsets, mask=mask, other=0.0)
    error = pred - target
    # Atomics on one address queue up, so each program makes just one, for a large block.
    tl.atomic_add(out_ptr, tl.sum(error * error, axis=0) / n, sem="relaxed")
    # END SOLUTION


def mse_triton(pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The mean of (pred - target)², of shape (). The two have one shape, which can be any."""
    # BEGIN SOLUTION mse
    n = pred.numel()
    out = pred.new_zeros(())  # the atomics add to what is there
    mse_kernel[(triton.cdiv(n, 4096),)](pred, target, out, n, BLOCK_SIZE=4096)
    return out
    # END SOLUTION
