"""SELU: an ELU whose constants keep the mean at 0 and the variance at 1.

Hint: a kernel can read a global only if it is a tl.constexpr. SCALE applies to both branches.

Run the tests with: make test HW=practice TASK=selu
"""

import torch
import triton
import triton.language as tl

ALPHA = tl.constexpr(1.6732632423543772)
SCALE = tl.constexpr(1.0507009873554805)


@triton.jit
def selu_kernel(x_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("selu")


def selu_triton(x: torch.Tensor) -> torch.Tensor:
    """out = SCALE * (x where x > 0, and ALPHA * (exp(x) - 1) elsewhere). x has any shape."""
    raise NotImplementedError("selu")
