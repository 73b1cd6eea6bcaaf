"""Perplexity: the exponential of the mean cross-entropy, with padding left out.

Hint: the exponential needs the finished mean, so it takes a second kernel. A padding token is
neither a column to read nor a row to count.

Run the tests with: make test HW=practice TASK=perplexity
"""

import torch
import triton
import triton.language as tl

PADDING = tl.constexpr(-100)


@triton.jit
def perplexity_kernel(logits_ptr, targets_ptr, sums_ptr, c, BLOCK_SIZE: tl.constexpr):
    """Each program handles one row."""
    # BEGIN SOLUTION perplexity
    row = tl.program_id(0)
    target = tl.load(targets_ptr + row)
    if target != PADDING:  # one value for the whole program, so it can branch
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
        # Atomics on one cache line queue up, but a single one can carry both numbers.
        pair = tl.arange(0, 2)
        tl.atomic_add(sums_ptr + pair, tl.where(pair == 0, loss, 1.0), sem="relaxed")
    # END SOLUTION


# BEGIN SOLUTION perplexity
@triton.jit
def finish_kernel(sums_ptr, out_ptr):
    """A launch starts when the one before has ended, so the sums are complete."""
    tl.store(out_ptr, tl.exp(tl.load(sums_ptr) / tl.load(sums_ptr + 1)))


# END SOLUTION


def perplexity_triton(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """exp(the mean of -log(softmax(logits[i])[targets[i]]) over the rows that count), of shape ().

    logits has shape (N, C). targets has N elements of int64: from 0 to C - 1, or PADDING for a row
    that does not count. At least one row counts, and the mean is below 80.
    """
    # BEGIN SOLUTION perplexity
    n, c = logits.shape
    sums = logits.new_zeros(2)  # of the losses, and of the rows that count
    out = logits.new_empty(())
    perplexity_kernel[(n,)](logits, targets, sums, c, BLOCK_SIZE=2048)
    finish_kernel[(1,)](sums, out)
    return out
    # END SOLUTION
