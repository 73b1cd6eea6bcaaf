"""FlashAttention's forward pass: softmax(q kᵀ / √d) v, in memory that is linear in N.

Run the tests with: make test HW=hw4 TASK=attention (or attention_causal, attention_speed)
"""

import math

import torch
import triton
import triton.language as tl


@triton.jit
def _attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, q_stride, k_stride, v_stride, heads, N, scale,
    D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """Each program takes BLOCK_M queries of one head past the keys, BLOCK_N at a time.

    A stride is a tuple of four. You may change the arguments.
    """
    # BEGIN SOLUTION attention
    # Late queries have the most causal work, so they go first and the light ones fill the gaps.
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BLOCK_M
    head = tl.program_id(1).to(tl.int64)
    rows = first + tl.arange(0, BLOCK_M)
    keys = tl.arange(0, BLOCK_N)
    q_ptrs = _pointers(q_ptr, q_stride, head, heads, rows, D)
    k_ptrs = _pointers(k_ptr, k_stride, head, heads, keys, D)
    v_ptrs = _pointers(v_ptr, v_stride, head, heads, keys, D)
    q = tl.load(q_ptrs, mask=rows[:, None] < N, other=0.0)

    row_max = tl.full((BLOCK_M,), float("-inf"), dtype=tl.float32)
    total = tl.zeros((BLOCK_M,), dtype=tl.float32)
    acc = tl.zeros((BLOCK_M, D), dtype=tl.float32)
    # Every query sees all the keys before `whole`, so the main loop needs no mask.
    whole = first if CAUSAL else N // BLOCK_N * BLOCK_N
    end = tl.minimum(first + BLOCK_M, N) if CAUSAL else N
    for start in range(0, whole, BLOCK_N):
        scores = tl.dot(q, tl.load(k_ptrs + start * k_stride[2]).T)
        v = tl.load(v_ptrs + start * v_stride[2])
        row_max, total, acc = _absorb(scores, v, scale, row_max, total, acc)
    for start in tl.range(whole, end, BLOCK_N, num_stages=1):
        inside = start + keys < N
        k = tl.load(k_ptrs + start * k_stride[2], mask=inside[:, None], other=0.0)
        v = tl.load(v_ptrs + start * v_stride[2], mask=inside[:, None], other=0.0)
        visible = start + keys[None, :] <= rows[:, None] if CAUSAL else inside[None, :]
        scores = tl.where(visible, tl.dot(q, k.T), float("-inf"))
        row_max, total, acc = _absorb(scores, v, scale, row_max, total, acc)

    out_ptrs = out_ptr + head * N * D + rows[:, None] * D + tl.arange(0, D)[None, :]
    tl.store(out_ptrs, acc / total[:, None], mask=rows[:, None] < N)
    # END SOLUTION


# BEGIN SOLUTION attention
@triton.jit
def _pointers(ptr, stride, head, heads, rows, D: tl.constexpr):
    """To these rows of one head, where `head` counts through the whole batch."""
    ptr += head // heads * stride[0] + head % heads * stride[1]
    return ptr + rows[:, None] * stride[2] + tl.arange(0, D)[None, :] * stride[3]


@triton.jit
def _absorb(scores, v, scale, row_max, total, acc):
    """One step of the online softmax. Scaling inside the exponent costs one multiply-add."""
    new_max = tl.maximum(row_max, tl.max(scores, axis=1) * scale)
    weights = tl.exp2(scores * scale - new_max[:, None])
    rescale = tl.exp2(row_max - new_max)
    total = total * rescale + tl.sum(weights, axis=1)
    acc = tl.dot(weights.to(tl.float16), v, acc * rescale[:, None])
    return new_max, total, acc


def _launch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    batch, heads, N, D = q.shape
    out = q.new_empty(q.shape)
    scale = math.log2(math.e) / math.sqrt(D)  # the hardware's exponential has base 2
    _attention_kernel[(triton.cdiv(N, 128), batch * heads)](
        q, k, v, out, q.stride(), k.stride(), v.stride(), heads, N, scale,
        D=D, BLOCK_M=128, BLOCK_N=64, CAUSAL=causal, num_warps=8, num_stages=3,
    )  # fmt: skip
    return out


# END SOLUTION
def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """All three, and the result, are float16 of shape (batch, heads, N, d), with d of 64 or 128.

    N is anything from 2 up, and each input has strides of its own.
    """
    # BEGIN SOLUTION attention
    return _launch(q, k, v, causal=False)
    # END SOLUTION


def attention_causal(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """The same, but query i sees only keys 0 to i. Skip the tiles that are wholly masked."""
    # BEGIN SOLUTION attention_causal
    return _launch(q, k, v, causal=True)
    # END SOLUTION
