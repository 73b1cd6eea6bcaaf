"""Task 9: attention on scalars, without ever holding the T × T scores.

Run the tests with: make test HW=hw1 TASK=task09
"""

import torch
import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)  # exp(x) = exp2(x * LOG2_E)


@triton.jit
def flashatt_kernel(q_ptr, k_ptr, v_ptr, out_ptr, t, BLOCK_Q: tl.constexpr, BLOCK_K: tl.constexpr):
    """Each program takes BLOCK_Q queries past all the keys, in one loop."""
    raise NotImplementedError("task09")


def flashatt_triton(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum over j of softmax_j(q[i] * k[j]) * v[j]. All four have T elements."""
    raise NotImplementedError("task09")
