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
    raise NotImplementedError("batched_matmul")


def batched_matmul_triton(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """out[i] = a[i] @ b[i], where a is (B, M, K), b is (B, K, N) and out is (B, M, N). No TF32."""
    raise NotImplementedError("batched_matmul")
