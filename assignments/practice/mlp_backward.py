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
    raise NotImplementedError("mlp_backward")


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
    raise NotImplementedError("mlp_backward")
