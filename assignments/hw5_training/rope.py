"""Rotary position embeddings, in place.

Run the tests with: make test HW=hw5 TASK=rope
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _rope_kernel(
    x_ptr, cos_ptr, sin_ptr, stride, heads, N, half, ROWS: tl.constexpr, BLOCK: tl.constexpr
):
    """Rotate ROWS positions of one head of x. A stride is a tuple of four.

    You may change the arguments.
    """
    raise NotImplementedError("rope")


def rope_(q: torch.Tensor, k: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> None:
    """Rotate q and k where they lie. Element j of a row pairs with element j + d / 2.

    q is (batch, heads, N, d) and k is (batch, kv_heads, N, d), each with strides of its own.
    cos and sin are contiguous float32 of shape (N, d / 2).
    """
    raise NotImplementedError("rope")
