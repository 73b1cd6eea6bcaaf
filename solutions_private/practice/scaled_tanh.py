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
    # BEGIN SOLUTION scaled_tanh
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    # This form has one exponential, in a denominator, where an overflow does no harm.
    y = 2 * tl.sigmoid(2 * alpha * x) - 1
    tl.store(out_ptr + offsets, y, mask=mask)
    # END SOLUTION


def scaled_tanh_triton(x: torch.Tensor, alpha: float) -> torch.Tensor:
    """out = tanh(alpha * x). x has any shape, and -4 <= alpha <= 4."""
    # BEGIN SOLUTION scaled_tanh
    n = x.numel()
    out = torch.empty_like(x)
    scaled_tanh_kernel[(triton.cdiv(n, 1024),)](x, out, alpha, n, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
