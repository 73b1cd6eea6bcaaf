"""FlashAttention's forward pass: softmax(q kᵀ / √d) v, in memory that is linear in N.

Run the tests with: make test HW=hw4 TASK=attention (or attention_causal, attention_speed)
"""

import math

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def _attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, q_stride, k_stride, v_stride, batch, heads, N, scale,
    D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
    CAUSAL: tl.constexpr, RAGGED: tl.constexpr,
):  # fmt: skip
    """Take BLOCK_M queries of one head at a time past the keys, BLOCK_N at a time.

    A stride is a tuple of four. RAGGED says that N ends inside a tile of keys. You may change the
    arguments.
    """
    raise NotImplementedError("attention")


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """All three, and the result, are float16 of shape (batch, heads, N, d), with d of 64 or 128.

    N is anything from 2 up, and each input has strides of its own.
    """
    raise NotImplementedError("attention")


def attention_causal(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """The same, but query i sees only keys 0 to i. Skip the tiles that are wholly masked."""
    raise NotImplementedError("attention_causal")
