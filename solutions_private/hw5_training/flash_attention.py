"""FlashAttention with its backward pass, in memory that is linear in N.

Run the tests with: make test HW=hw5 TASK=flash_backward (or flash_backward_causal, flash_speed)
"""

import math

import torch
import triton
import triton.language as tl

# BEGIN SOLUTION flash_backward
# In each kernel, a program owns OWN rows of one head, and walks past the other side's rows, STEP
# at a time. It walks in two loops, which static_range makes from one body, so that only the tiles
# that need a mask pay for one. Scores and their log-sum-exp are in base 2, as the hardware's
# exponential is.
LOG2_E = tl.constexpr(math.log2(math.e))


@triton.jit
def _forward_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, lse_ptr, N, scale,
    D: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """The online softmax, for a block of queries. It leaves each one's log-sum-exp behind."""
    head, first = tl.program_id(1), _last_block_first() * OWN
    queries = first + tl.arange(0, OWN)
    q = _load(q_ptr, head, queries, N, D)
    top = tl.full((OWN,), float("-inf"), dtype=tl.float32)
    total = tl.zeros((OWN,), dtype=tl.float32)
    acc = tl.zeros((OWN, D), dtype=tl.float32)
    edges = _key_ranges(first, N, OWN, STEP, CAUSAL)
    for masked in tl.static_range(2):
        for start in range(edges[masked], edges[masked + 1], STEP):
            keys = start + tl.arange(0, STEP)
            k = _load(k_ptr, head, keys, N, D)
            v = _load(v_ptr, head, keys, N, D)
            s = tl.dot(q, k.T)
            if masked:
                s = _hide_keys(s, queries, keys, N, CAUSAL)
            new_top = tl.maximum(top, tl.max(s, axis=1) * (scale * LOG2_E))
            p = tl.exp2(s * (scale * LOG2_E) - new_top[:, None])
            rescale = tl.exp2(top - new_top)
            total = total * rescale + tl.sum(p, axis=1)
            acc = tl.dot(p.to(v.dtype), v, acc * rescale[:, None])
            top = new_top
    _store(out_ptr, head, queries, N, acc * (1 / total)[:, None])
    tl.store(lse_ptr + head * N + queries, top + tl.log2(total), mask=queries < N)


@triton.jit
def _dq_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, do_ptr, lse_ptr, delta_ptr, dq_ptr, N, scale,
    D: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """dq for a block of queries. It holds their do already, so it works delta out as well."""
    head, first = tl.program_id(1), _last_block_first() * OWN
    queries = first + tl.arange(0, OWN)
    q = _load(q_ptr, head, queries, N, D)
    do = _load(do_ptr, head, queries, N, D)
    out = _load(out_ptr, head, queries, N, D)
    delta = tl.sum(out.to(tl.float32) * do.to(tl.float32), axis=1)
    tl.store(delta_ptr + head * N + queries, delta, mask=queries < N)
    lse = _per_query(lse_ptr, head, queries, N)
    dq = tl.zeros((OWN, D), dtype=tl.float32)
    edges = _key_ranges(first, N, OWN, STEP, CAUSAL)
    for masked in tl.static_range(2):
        for start in range(edges[masked], edges[masked + 1], STEP):
            keys = start + tl.arange(0, STEP)
            k = _load(k_ptr, head, keys, N, D)
            v = _load(v_ptr, head, keys, N, D)
            s = tl.dot(q, k.T)
            dp = tl.dot(do, v.T)
            if masked:  # a padded key is 0, but its weight can overflow, and inf * 0 is NaN
                s = _hide_keys(s, queries, keys, N, CAUSAL)
            p = tl.exp2(s * (scale * LOG2_E) - lse[:, None])
            ds = p * (dp - delta[:, None])
            dq = tl.dot(ds.to(k.dtype), k, dq)
    _store(dq_ptr, head, queries, N, dq * scale)


@triton.jit
def _dk_dv_kernel(
    q_ptr, k_ptr, v_ptr, do_ptr, lse_ptr, delta_ptr, dk_ptr, dv_ptr, N, scale,
    D: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """dk and dv for a block of keys.

    Its tiles have a row for each key, so p and ds go into their products with no transpose.
    Padded queries need no mask: their do and delta are 0, so they add nothing.
    """
    head, first = tl.program_id(1), tl.program_id(0) * OWN
    keys = first + tl.arange(0, OWN)
    k = _load(k_ptr, head, keys, N, D)
    v = _load(v_ptr, head, keys, N, D)
    dk = tl.zeros((OWN, D), dtype=tl.float32)
    dv = tl.zeros((OWN, D), dtype=tl.float32)
    # With a causal mask, later queries see all these keys, and their own queries see some.
    ranges = ((first + OWN if CAUSAL else 0, N), (first, first + OWN))
    for masked in tl.static_range(2 if CAUSAL else 1):
        for start in range(ranges[masked][0], ranges[masked][1], STEP):
            queries = start + tl.arange(0, STEP)
            q = _load(q_ptr, head, queries, N, D)
            do = _load(do_ptr, head, queries, N, D)
            lse = _per_query(lse_ptr, head, queries, N)
            delta = _per_query(delta_ptr, head, queries, N)
            s = tl.dot(k, q.T)
            dp = tl.dot(v, do.T)
            if masked:
                s = tl.where(keys[:, None] <= queries[None, :], s, float("-inf"))
            p = tl.exp2(s * (scale * LOG2_E) - lse[None, :])
            dv = tl.dot(p.to(do.dtype), do, dv)
            ds = p * (dp - delta[None, :])
            dk = tl.dot(ds.to(q.dtype), q, dk)
    _store(dk_ptr, head, keys, N, dk * scale)
    _store(dv_ptr, head, keys, N, dv)


@triton.jit
def _last_block_first():
    """Under a causal mask late queries have the most work, so they should start early."""
    return tl.num_programs(0) - 1 - tl.program_id(0)


@triton.jit
def _key_ranges(first, N, OWN: tl.constexpr, STEP: tl.constexpr, CAUSAL: tl.constexpr):
    """Where a block of queries starts among the keys, where it needs a mask, and where it ends."""
    end = tl.minimum(first + OWN, N) if CAUSAL else N
    return 0, (first if CAUSAL else N) // STEP * STEP, end


@triton.jit
def _hide_keys(s, queries, keys, N, CAUSAL: tl.constexpr):
    last = queries[:, None] if CAUSAL else N - 1
    return tl.where(keys[None, :] <= last, s, float("-inf"))


@triton.jit
def _load(ptr, head, rows, N, D: tl.constexpr):
    """These rows of one head, with zeros past N."""
    cells = (head * N + rows[:, None]) * D + tl.arange(0, D)
    return tl.load(ptr + cells, mask=rows[:, None] < N, other=0.0)


@triton.jit
def _per_query(ptr, head, queries, N):
    return tl.load(ptr + head * N + queries, mask=queries < N, other=0.0)


@triton.jit
def _store(ptr, head, rows, N, tile):
    cells = (head * N + rows[:, None]) * tile.shape[1] + tl.arange(0, tile.shape[1])
    tl.store(ptr + cells, tile, mask=rows[:, None] < N)


# OWN, STEP, warps and stages, by kernel and d. OWN is a multiple of STEP. A backward kernel
# keeps more tiles in its registers, so it owns fewer rows.
_TILES = {
    _forward_kernel: {64: (128, 64, 8, 3), 128: (128, 64, 8, 3)},
    _dq_kernel: {64: (64, 64, 4, 3), 128: (128, 32, 8, 3)},
    _dk_dv_kernel: {64: (64, 64, 4, 3), 128: (64, 32, 4, 3)},
}


def _launch(kernel, causal: bool, *tensors: torch.Tensor) -> None:
    batch, heads, N, D = tensors[0].shape
    own, step, warps, stages = _TILES[kernel][D]
    kernel[(triton.cdiv(N, own), batch * heads)](
        *tensors, N, 1 / math.sqrt(D), D, own, step, causal, num_warps=warps, num_stages=stages
    )


# END SOLUTION


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool):
        """All three are (batch, heads, N, d), with any strides: float16, or bfloat16."""
        # BEGIN SOLUTION flash_backward
        # A copy moves N × d elements, which is little beside N × N × d operations.
        q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
        out, lse = q.new_empty(q.shape), q.new_empty(q.shape[:3], dtype=torch.float32)
        _launch(_forward_kernel, causal, q, k, v, out, lse)
        ctx.save_for_backward(q, k, v, out, lse)
        ctx.causal = causal
        return out
        # END SOLUTION

    @staticmethod
    def backward(ctx, do: torch.Tensor):
        """Return dq, dk, dv, and None for causal. do has any strides, 0 included."""
        # BEGIN SOLUTION flash_backward
        q, k, v, out, lse = ctx.saved_tensors
        do, delta = do.contiguous(), torch.empty_like(lse)
        dq, dk, dv = (q.new_empty(q.shape) for _ in range(3))
        _launch(_dq_kernel, ctx.causal, q, k, v, out, do, lse, delta, dq)
        _launch(_dk_dv_kernel, ctx.causal, q, k, v, do, lse, delta, dk, dv)
        return dq, dk, dv, None
        # END SOLUTION
