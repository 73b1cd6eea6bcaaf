"""ELiSH: an ELU times a sigmoid.

Hint: the two branches share a factor. Try x = 100 and x = -100 on each exponential.

Run the tests with: make test HW=practice TASK=elish
"""

import torch
import triton
import triton.language as tl


@triton.jit
def elish_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("elish")


def elish_triton(x: torch.Tensor) -> torch.Tensor:
    """out = sigmoid(x) * (x where x > 0, and exp(x) - 1 elsewhere). x has any shape."""
    raise NotImplementedError("elish")
