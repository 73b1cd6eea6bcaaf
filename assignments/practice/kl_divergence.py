"""KL divergence: how far the distributions q are from p.

Hint: 0 * log(0) counts as 0 here, but the hardware makes it NaN. The lanes that you mask off may
be zeros too.

Run the tests with: make test HW=practice TASK=kl_divergence
"""

import torch
import triton
import triton.language as tl


@triton.jit
def kl_divergence_kernel(log_q_ptr, p_ptr, out_ptr, n, rows, BLOCK_SIZE: tl.constexpr):
    """Each program sums BLOCK_SIZE consecutive elements, whatever rows they belong to."""
    raise NotImplementedError("kl_divergence")


def kl_divergence_triton(log_q: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    """The sum of p * (log(p) - log_q) over all elements, divided by N, of shape ().

    Both have shape (N, C), with a distribution in each row. Where p is 0 the term is 0, and only
    there may log_q be minus infinity.
    """
    raise NotImplementedError("kl_divergence")
