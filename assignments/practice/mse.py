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
    raise NotImplementedError("mse")


def mse_triton(pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The mean of (pred - target)², of shape (). The two have one shape, which can be any."""
    raise NotImplementedError("mse")
