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
    raise NotImplementedError("perplexity")


def perplexity_triton(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """exp(the mean of -log(softmax(logits[i])[targets[i]]) over the rows that count), of shape ().

    logits has shape (N, C). targets has N elements of int64: from 0 to C - 1, or PADDING for a row
    that does not count. At least one row counts, and the mean is below 80.
    """
    raise NotImplementedError("perplexity")
