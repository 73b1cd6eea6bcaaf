"""tanh(αx): a function that triton.language does not have.

Hint: a quotient of exponentials gives NaN for large inputs. How is tanh related to the sigmoid?

Run the tests with: make test HW=practice TASK=scaled_tanh
"""

import torch
import triton
import triton.language as tl


@triton.jit
def scaled_tanh_kernel(x_ptr, out_ptr, alpha, n, BLOCK_SIZE: tl.constexpr):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("scaled_tanh")


def scaled_tanh_triton(x: torch.Tensor, alpha: float) -> torch.Tensor:
    """out = tanh(alpha * x). x has any shape, and -4 <= alpha <= 4."""
    raise NotImplementedError("scaled_tanh")
