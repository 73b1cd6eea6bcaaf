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
    raise NotImplementedError("cross_entropy")


def cross_entropy_triton(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The mean over i of -log(softmax(logits[i])[targets[i]]), of shape ().

    logits has shape (N, C). targets has N elements of int64, from 0 to C - 1.
    """
    raise NotImplementedError("cross_entropy")
