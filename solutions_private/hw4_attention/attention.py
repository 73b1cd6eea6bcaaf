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
    # BEGIN SOLUTION attention
    blocks = tl.cdiv(N, BLOCK_M)
    for job in range(tl.program_id(0), batch * heads * blocks, tl.num_programs(0)):
        index, block = _schedule(job, batch * heads, blocks, CAUSAL)
        head, first = (index // heads, index % heads), block * BLOCK_M
        rows = first + tl.arange(0, BLOCK_M)
        q = _load(q_ptr, q_stride, head, first, N, BLOCK_M, D)

        row_max = tl.full((BLOCK_M,), float("-inf"), dtype=tl.float32)
        total = tl.zeros((BLOCK_M,), dtype=tl.float32)
        acc = tl.zeros((BLOCK_M, D), dtype=tl.float32)
        # Every query sees all the keys before `whole`, so only the last tiles need a mask.
        whole = (first if CAUSAL else N) // BLOCK_N * BLOCK_N
        for start in range(0, tl.minimum(first + BLOCK_M, N) if CAUSAL else N, BLOCK_N):
            k = _load(k_ptr, k_stride, head, start, N, BLOCK_N, D)
            v = _load(v_ptr, v_stride, head, start, N, BLOCK_N, D)
            scores = tl.dot(q, k.T)
            if (CAUSAL or RAGGED) and start >= whole:
                keys, last = start + tl.arange(0, BLOCK_N), rows[:, None] if CAUSAL else N - 1
                scores = tl.where(keys[None, :] <= last, scores, float("-inf"))
            row_max, total, acc = _absorb(scores, v, scale, row_max, total, acc)

        cells = index.to(tl.int64) * N * D + rows[:, None] * D + tl.arange(0, D)[None, :]
        tl.store(out_ptr + cells, acc * (1 / total)[:, None], mask=rows[:, None] < N)
    # END SOLUTION


# BEGIN SOLUTION attention
@triton.jit
def _schedule(job, all_heads, blocks, CAUSAL: tl.constexpr):
    """A job's head, counting through the batch, and its block of queries, from the last."""
    if CAUSAL:
        # Late queries have the most work, so they go first and the light ones fill the gaps.
        # That holds within groups of eight heads, whose keys and values stay in L2.
        group, place = job // (8 * blocks), job % (8 * blocks)
        size = tl.minimum(8, all_heads - 8 * group)
        index, turn = 8 * group + place % size, place // size
    else:
        index, turn = job // blocks, job % blocks
    return index, blocks - 1 - turn


@triton.jit
def _load(source, stride, head, first, N, ROWS: tl.constexpr, D: tl.constexpr):
    """ROWS rows of one head, with zeros past N, through a tensor descriptor or a pointer."""
    if isinstance(source, tl.tensor_descriptor):
        tile = source.load([head[0], head[1], first, 0]).reshape(ROWS, D)
    else:
        rows = first + tl.arange(0, ROWS)
        base = source + head[0].to(tl.int64) * stride[0] + head[1].to(tl.int64) * stride[1]
        pointers = base + rows[:, None] * stride[2] + tl.arange(0, D)[None, :] * stride[3]
        tile = tl.load(pointers, mask=rows[:, None] < N, other=0.0)
    return tile


@triton.jit
def _absorb(scores, v, scale, row_max, total, acc):
    """One step of the online softmax. Scaling inside the exponent costs one multiply-add."""
    new_max = tl.maximum(row_max, tl.max(scores, axis=1) * scale)
    weights = tl.exp2(scores * scale - new_max[:, None])
    rescale = tl.exp2(row_max - new_max)
    total = total * rescale + tl.sum(weights, axis=1)
    acc = tl.dot(weights.to(tl.float16), v, acc * rescale[:, None])
    return new_max, total, acc


def _describable(x: torch.Tensor) -> bool:
    """The copy engine needs contiguous rows that start at multiples of 16 bytes."""
    *outer, inner = x.stride()
    return inner == 1 and x.data_ptr() % 16 == 0 and all(step and step % 8 == 0 for step in outer)


def _hopper_tiling(N: int, D: int, causal: bool) -> tuple[int, int, int, int, int, int | None]:
    """Queries, keys, warps, stages, persistent programs on a multiprocessor, and registers.

    Programs that share a multiprocessor overlap one's exponentials, or its start, with another's
    products. That pays with d = 64 or a short N. Otherwise large tiles reuse the most.
    """
    if D == 64:
        return (128, 64, 8, 3, 0, 128) if N <= 1024 and not causal else (64, 128, 4, 2, 0, None)
    if causal:
        return (64, 64, 4, 3, 0, None) if N <= 2048 else (128, 128, 8, 3, 0, None)
    return 128, 128, 8, 3, 1, None


def _launch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    batch, heads, N, D = q.shape
    out = q.new_empty(q.shape)
    scale = math.log2(math.e) / math.sqrt(D)  # the hardware's exponential has base 2
    card = torch.cuda.get_device_properties(q.device)
    hopper = card.major == 9 and all(map(_describable, (q, k, v)))
    tiling = _hopper_tiling(N, D, causal) if hopper else (64, 64, 4, 3, 0, None)
    block_m, block_n, warps, stages, persistent, registers = tiling
    if hopper:  # its copy engine frees the threads from addresses
        blocks = (q, block_m), (k, block_n), (v, block_n)
        sources = [TensorDescriptor.from_tensor(x, [1, 1, rows, D]) for x, rows in blocks]
    else:
        sources = [q, k, v]
    programs = batch * heads * triton.cdiv(N, block_m)
    if persistent:
        programs = min(programs, persistent * card.multi_processor_count)
    _attention_kernel[(programs,)](
        *sources, out, q.stride(), k.stride(), v.stride(), batch, heads, N, scale,
        D=D, BLOCK_M=block_m, BLOCK_N=block_n, CAUSAL=causal, RAGGED=N % block_n != 0,
        num_warps=warps, num_stages=stages, maxnreg=registers,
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
