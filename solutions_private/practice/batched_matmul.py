"""A batch of matrix products, as accurate as float32.

Hint: the batch is one more axis of the grid. On a GPU, tl.dot rounds float32 to TF32 unless you
tell it not to: input_precision="ieee" and "bf16x6" are both accurate enough.

Run the tests with: make test HW=practice TASK=batched_matmul
"""

import torch
import triton
import triton.language as tl


@triton.jit
def batched_matmul_kernel(
    a_ptr,
    b_ptr,
    out_ptr,
    m,
    n,
    k,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    """Each program writes one tile of one product."""
    # BEGIN SOLUTION batched_matmul
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    batch = tl.program_id(2)
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for start in range(0, k, BLOCK_K):
        inner = start + tl.arange(0, BLOCK_K)
        a_mask = (rows[:, None] < m) & (inner[None, :] < k)
        b_mask = (inner[:, None] < k) & (cols[None, :] < n)
        a_offsets = (batch * m + rows[:, None]) * k + inner[None, :]
        b_offsets = (batch * k + inner[:, None]) * n + cols[None, :]
        a = tl.load(a_ptr + a_offsets, mask=a_mask, other=0.0)
        b = tl.load(b_ptr + b_offsets, mask=b_mask, other=0.0)
        # The default, TF32, keeps only 10 bits, and "ieee" gives up the tensor cores. This splits
        # each float32 into three bfloat16 parts, and adds the six largest of their nine products.
        acc += tl.dot(a, b, input_precision="bf16x6")
    mask = (rows[:, None] < m) & (cols[None, :] < n)
    tl.store(out_ptr + (batch * m + rows[:, None]) * n + cols[None, :], acc, mask=mask)
    # END SOLUTION


def batched_matmul_triton(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """out[i] = a[i] @ b[i], where a is (B, M, K), b is (B, K, N) and out is (B, M, N). No TF32."""
    # BEGIN SOLUTION batched_matmul
    (batch, m, k), n = a.shape, b.shape[2]
    out = a.new_empty((batch, m, n))
    grid = (triton.cdiv(m, 64), triton.cdiv(n, 64), batch)
    batched_matmul_kernel[grid](a, b, out, m, n, k, BLOCK_M=64, BLOCK_N=64, BLOCK_K=32)
    return out
    # END SOLUTION
