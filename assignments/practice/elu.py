"""ELU: the identity on the right, and an exponential on the left.

Hint: both branches are computed in every lane. Does the one that you discard stay out of the
result when it is infinite?

Run the tests with: make test HW=practice TASK=elu
"""

import torch
import triton
import triton.language as tl


@triton.jit
def elu_kernel(x_ptr, out_ptr, alpha, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("elu")


def elu_triton(x: torch.Tensor, alpha: float) -> torch.Tensor:
    """out = x where x > 0, and alpha * (exp(x) - 1) elsewhere. x has any shape; 0 < alpha <= 4."""
    raise NotImplementedError("elu")
