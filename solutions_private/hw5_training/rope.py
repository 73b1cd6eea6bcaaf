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
    # BEGIN SOLUTION rope
    # The heads vary fastest, so programs that run together share their rows of the tables.
    head, block = tl.program_id(0) % heads, tl.program_id(0) // heads
    positions = block * ROWS + tl.arange(0, ROWS)[:, None]
    pairs = tl.arange(0, BLOCK)[None, :]
    inside = (positions < N) & (pairs < half)
    cos = tl.load(cos_ptr + positions * half + pairs, mask=inside, other=0.0)
    sin = tl.load(sin_ptr + positions * half + pairs, mask=inside, other=0.0)

    x_ptr += tl.program_id(1) * stride[0] + head * stride[1]
    a_ptrs = x_ptr + positions * stride[2] + pairs * stride[3]
    b_ptrs = a_ptrs + half * stride[3]
    # One program owns both halves of a pair, and has read both before it writes either.
    a = tl.load(a_ptrs, mask=inside, other=0.0).to(tl.float32)
    b = tl.load(b_ptrs, mask=inside, other=0.0).to(tl.float32)
    tl.store(a_ptrs, a * cos - b * sin, mask=inside)
    tl.store(b_ptrs, b * cos + a * sin, mask=inside)
    # END SOLUTION


def rope_(q: torch.Tensor, k: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> None:
    """Rotate q and k where they lie. Element j of a row pairs with element j + d / 2.

    q is (batch, heads, N, d) and k is (batch, kv_heads, N, d), each with strides of its own.
    cos and sin are contiguous float32 of shape (N, d / 2).
    """
    # BEGIN SOLUTION rope
    N, half = cos.shape
    block = triton.next_power_of_2(half)
    rows = 1024 // block
    for x in (q, k):
        batch, heads = x.shape[:2]
        grid = (heads * triton.cdiv(N, rows), batch)
        _rope_kernel[grid](x, cos, sin, x.stride(), heads, N, half, rows, block)
    # END SOLUTION
