"""FlashAttention with its backward pass, in memory that is linear in N.

Run the tests with: make test HW=hw5 TASK=flash_backward (or flash_backward_causal, flash_speed)
"""

import math

import torch
import triton
import triton.language as tl


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool):
        """All three are (batch, heads, N, d), with any strides: float16, or bfloat16."""
        raise NotImplementedError("flash_backward")

    @staticmethod
    def backward(ctx, do: torch.Tensor):
        """Return dq, dk, dv, and None for causal. do has any strides, 0 included."""
        raise NotImplementedError("flash_backward")
