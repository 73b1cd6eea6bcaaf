"""FlashAttention's forward pass, plainly: every tile is masked. To show after the deadline."""

import math

import torch
import triton
import triton.language as tl


@triton.jit
def _rows_of(ptr, stride, rows, N, D: tl.constexpr):
    """These rows of this program's head, with zeros past N."""
    ptr += tl.program_id(2) * stride[0] + tl.program_id(1) * stride[1]
    cells = rows[:, None] * stride[2] + tl.arange(0, D)[None, :] * stride[3]
    return tl.load(ptr + cells, mask=rows[:, None] < N, other=0.0)


@triton.jit
def _attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, q_stride, k_stride, v_stride, N, scale,
    D: tl.constexpr, BLOCK: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    first = tl.program_id(0) * BLOCK
    queries = first + tl.arange(0, BLOCK)
    q = _rows_of(q_ptr, q_stride, queries, N, D)
    top = tl.full((BLOCK,), float("-inf"), dtype=tl.float32)
    total = tl.zeros((BLOCK,), dtype=tl.float32)
    acc = tl.zeros((BLOCK, D), dtype=tl.float32)
    # Under a causal mask, the tiles past the diagonal have no weight, so the loop stops there.
    for start in range(0, first + BLOCK if CAUSAL else N, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        k, v = _rows_of(k_ptr, k_stride, keys, N, D), _rows_of(v_ptr, v_stride, keys, N, D)
        last = queries[:, None] if CAUSAL else N - 1
        scores = tl.where(keys[None, :] <= last, tl.dot(q, k.T) * scale, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, axis=1))
        weights = tl.exp(scores - new_top[:, None])
        rescale = tl.exp(top - new_top)  # what is summed so far was relative to the old maximum
        total = total * rescale + tl.sum(weights, axis=1)
        acc = tl.dot(weights.to(tl.float16), v, acc * rescale[:, None])
        top = new_top
    head = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
    cells = (head * N + queries[:, None]) * D + tl.arange(0, D)[None, :]
    tl.store(out_ptr + cells, acc / total[:, None], mask=queries[:, None] < N)


def _launch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    batch, heads, N, D = q.shape
    out = q.new_empty(q.shape)
    _attention_kernel[(triton.cdiv(N, 64), heads, batch)](
        q, k, v, out, q.stride(), k.stride(), v.stride(), N, 1 / math.sqrt(D), D, 64, causal
    )
    return out


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return _launch(q, k, v, causal=False)


def attention_causal(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return _launch(q, k, v, causal=True)
