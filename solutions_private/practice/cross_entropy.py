"""Cross-entropy from logits, in one pass over them.

Hint: -log(softmax(x)[t]) is log(sum(exp(x))) - x[t]. Keep a running maximum, as in a long softmax.
The target's probability can be too small for float32.

Run the tests with: make test HW=practice TASK=cross_entropy
"""

import torch
import triton
import triton.language as tl


@triton.jit
def cross_entropy_kernel(logits_ptr, targets_ptr, out_ptr, n, c, BLOCK_SIZE: tl.constexpr):
    """Each program handles one row."""
    # BEGIN SOLUTION cross_entropy
    row = tl.program_id(0)
    target = tl.load(targets_ptr + row)
    row_ptr = logits_ptr + row * c
    row_max = float("-inf")
    total = 0.0
    for start in range(0, c, BLOCK_SIZE):
        cols = start + tl.arange(0, BLOCK_SIZE)
        x = tl.load(row_ptr + cols, mask=cols < c, other=float("-inf"))
        new_max = tl.maximum(row_max, tl.max(x, axis=0))
        rescale = tl.exp(row_max - new_max)  # the total so far is relative to the old maximum
        total = total * rescale + tl.sum(tl.exp(x - new_max), axis=0)
        row_max = new_max
    # No probability is ever formed, so none can underflow to 0 before the log.
    loss = row_max - tl.load(row_ptr + target) + tl.log(total)
    tl.atomic_add(out_ptr, loss / n, sem="relaxed")
    # END SOLUTION


def cross_entropy_triton(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The mean over i of -log(softmax(logits[i])[targets[i]]), of shape ().

    logits has shape (N, C). targets has N elements of int64, from 0 to C - 1.
    """
    # BEGIN SOLUTION cross_entropy
    n, c = logits.shape
    out = logits.new_zeros(())  # the atomics add to what is there
    cross_entropy_kernel[(n,)](logits, targets, out, n, c, BLOCK_SIZE=2048)
    return out
    # END SOLUTION
