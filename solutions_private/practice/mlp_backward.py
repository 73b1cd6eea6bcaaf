"""The backward pass of a two-layer MLP: one product kernel, launched several times.

Hint: a transpose is a view with its strides swapped, and the column sums of a matrix are a product
with a row of ones. The ReLU passes no gradient where h is 0.

Run the tests with: make test HW=practice TASK=mlp_backward
"""

import torch
import triton
import triton.language as tl


@triton.jit
def matmul_kernel(
    a_ptr,
    b_ptr,
    h_ptr,
    out_ptr,
    m,
    n,
    k,
    stride_am,
    stride_ak,
    stride_bk,
    stride_bn,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    """Each program writes one tile of a @ b. Unless h_ptr is None, it applies the ReLU's mask."""
    # BEGIN SOLUTION mlp_backward
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for start in range(0, k, BLOCK_K):
        inner = start + tl.arange(0, BLOCK_K)
        a_mask = (rows[:, None] < m) & (inner[None, :] < k)
        b_mask = (inner[:, None] < k) & (cols[None, :] < n)
        a_offsets = rows[:, None] * stride_am + inner[None, :] * stride_ak
        b_offsets = inner[:, None] * stride_bk + cols[None, :] * stride_bn
        a = tl.load(a_ptr + a_offsets, mask=a_mask, other=0.0)
        b = tl.load(b_ptr + b_offsets, mask=b_mask, other=0.0)
        # The default, TF32, keeps only 10 bits, and "ieee" gives up the tensor cores. This splits
        # each float32 into three bfloat16 parts, and adds the six largest of their nine products.
        acc += tl.dot(a, b, input_precision="bf16x6")
    offsets = rows[:, None] * n + cols[None, :]
    mask = (rows[:, None] < m) & (cols[None, :] < n)
    if h_ptr is not None:  # settled when the kernel is compiled
        acc = tl.where(tl.load(h_ptr + offsets, mask=mask, other=0.0) > 0, acc, 0.0)
    tl.store(out_ptr + offsets, acc, mask=mask)
    # END SOLUTION


# BEGIN SOLUTION mlp_backward
def _matmul(a: torch.Tensor, b: torch.Tensor, h: torch.Tensor | None = None) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    out = a.new_empty((m, n))
    # A single row would waste most of a square tile. Narrow tiles also give it more programs.
    block_m, block_n, block_k, warps = (16, 32, 128, 4) if m == 1 else (128, 128, 32, 8)
    grid = (triton.cdiv(m, block_m), triton.cdiv(n, block_n))
    matmul_kernel[grid](
        a, b, h, out, m, n, k, *a.stride(), *b.stride(), block_m, block_n, block_k, num_warps=warps
    )
    return out


# END SOLUTION


def mlp_backward_triton(
    dy: torch.Tensor, x: torch.Tensor, h: torch.Tensor, w1: torch.Tensor, w2: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    """(dx, dw1, db1, dw2, db2) for h = relu(x @ w1 + b1) and y = h @ w2 + b2. No TF32.

    x is (N, I), w1 is (I, H), h is (N, H), w2 is (H, O), and y's gradient dy is (N, O).
    dz = dy @ w2.T where h > 0, and 0 elsewhere
    dx = dz @ w1.T
    dw1 = x.T @ dz, and db1 has dz's H column sums
    dw2 = h.T @ dy, and db2 has dy's O column sums
    """
    # BEGIN SOLUTION mlp_backward
    dz = _matmul(dy, w2.T, h)
    ones = x.new_ones((1, len(x)))
    db1, db2 = _matmul(ones, dz)[0], _matmul(ones, dy)[0]
    return _matmul(dz, w1.T), _matmul(x.T, dz), db1, _matmul(h.T, dy), db2
    # END SOLUTION
