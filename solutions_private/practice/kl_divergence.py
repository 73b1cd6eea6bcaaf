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
    # BEGIN SOLUTION kl_divergence
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    log_q = tl.load(log_q_ptr + offsets, mask=mask, other=0.0)
    p = tl.load(p_ptr + offsets, mask=mask, other=0.0)
    terms = tl.where(p > 0, p * (tl.log(p) - log_q), 0.0)  # discards the NaN of 0 * log(0)
    tl.atomic_add(out_ptr, tl.sum(terms, axis=0) / rows, sem="relaxed")
    # END SOLUTION


def kl_divergence_triton(log_q: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    """The sum of p * (log(p) - log_q) over all elements, divided by N, of shape ().

    Both have shape (N, C), with a distribution in each row. Where p is 0 the term is 0, and only
    there may log_q be minus infinity.
    """
    # BEGIN SOLUTION kl_divergence
    n = p.numel()
    out = p.new_zeros(())  # the atomics add to what is there
    kl_divergence_kernel[(triton.cdiv(n, 2048),)](log_q, p, out, n, len(p), BLOCK_SIZE=2048)
    return out
    # END SOLUTION
