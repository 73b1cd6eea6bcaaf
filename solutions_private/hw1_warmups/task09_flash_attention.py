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
    # BEGIN SOLUTION task09
    rows = tl.program_id(0) * BLOCK_Q + tl.arange(0, BLOCK_Q)
    q = tl.load(q_ptr + rows, mask=rows < t, other=0.0) * LOG2_E
    row_max = tl.full((BLOCK_Q,), float("-inf"), dtype=tl.float32)
    total = tl.zeros((BLOCK_Q,), dtype=tl.float32)
    acc = tl.zeros((BLOCK_Q,), dtype=tl.float32)
    for start in range(0, t, BLOCK_K):
        cols = start + tl.arange(0, BLOCK_K)
        k = tl.load(k_ptr + cols, mask=cols < t, other=0.0)
        v = tl.load(v_ptr + cols, mask=cols < t, other=0.0)
        # No padding of k would do, since q has either sign: mask the scores themselves.
        scores = tl.where(cols[None, :] < t, q[:, None] * k[None, :], float("-inf"))
        new_max = tl.maximum(row_max, tl.max(scores, axis=1))
        weights = tl.exp2(scores - new_max[:, None])
        # Both running sums are relative to the old maximum: move them to the new one.
        rescale = tl.exp2(row_max - new_max)
        total = total * rescale + tl.sum(weights, axis=1)
        acc = acc * rescale + tl.sum(weights * v[None, :], axis=1)
        row_max = new_max
    tl.store(out_ptr + rows, acc / total, mask=rows < t)
    # END SOLUTION


def flashatt_triton(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """out[i] = the sum over j of softmax_j(q[i] * k[j]) * v[j]. All four have T elements."""
    # BEGIN SOLUTION task09
    t = q.numel()
    out = torch.empty_like(q)
    flashatt_kernel[(triton.cdiv(t, 64),)](q, k, v, out, t, BLOCK_Q=64, BLOCK_K=64)
    return out
    # END SOLUTION
