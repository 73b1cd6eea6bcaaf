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
    index, block = _schedule(tl.program_id(0), batch * heads, tl.cdiv(N, BLOCK_M), CAUSAL)
    head, first = (index // heads, index % heads), block * BLOCK_M
    q = _load((q_ptr, q_stride, head), first, N, BLOCK_M, D)
    keys, values = (k_ptr, k_stride, head), (v_ptr, v_stride, head)
    stop = tl.minimum(first + BLOCK_M, N) if CAUSAL else N
    tl.assume(stop > 0)  # for a loop that may not run, Hopper's products would not overlap
    if isinstance(out_ptr, tl.tensor_descriptor):
        out = _hopper_attend(q, keys, values, first, stop, N, scale, BLOCK_N, CAUSAL, RAGGED)
        out_ptr.store([head[0], head[1], first, 0], out[None, None, :, :])
    else:
        out = _attend(q, keys, values, first, stop, N, scale, BLOCK_N, CAUSAL, RAGGED)
        rows = first + tl.arange(0, BLOCK_M)
        cells = index.to(tl.int64) * N * D + rows[:, None] * D + tl.arange(0, D)[None, :]
        tl.store(out_ptr + cells, out, mask=rows[:, None] < N)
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
def _load(matrix, first, N, ROWS: tl.constexpr, D: tl.constexpr):
    """ROWS rows of one head, with zeros past N, through a tensor descriptor or a pointer."""
    source, stride, head = matrix
    if isinstance(source, tl.tensor_descriptor):
        tile = source.load([head[0], head[1], first, 0]).reshape(ROWS, D)
    else:
        rows = first + tl.arange(0, ROWS)
        base = source + head[0].to(tl.int64) * stride[0] + head[1].to(tl.int64) * stride[1]
        pointers = base + rows[:, None] * stride[2] + tl.arange(0, D)[None, :] * stride[3]
        tile = tl.load(pointers, mask=rows[:, None] < N, other=0.0)
    return tile


@triton.jit
def _scores(
    q, keys, first, start, N, BLOCK_N: tl.constexpr, CAUSAL: tl.constexpr, RAGGED: tl.constexpr
):
    """Of the queries from `first` against a tile of keys from `start`, before scaling."""
    scores = tl.dot(q, _load(keys, start, N, BLOCK_N, q.shape[1]).T)
    # Every query sees all the keys before `whole`, so only the last tiles need a mask.
    whole = (first if CAUSAL else N) // BLOCK_N * BLOCK_N
    if (CAUSAL or RAGGED) and start >= whole:
        last = first + tl.arange(0, q.shape[0])[:, None] if CAUSAL else N - 1
        scores = tl.where(start + tl.arange(0, BLOCK_N)[None, :] <= last, scores, float("-inf"))
    return scores


@triton.jit
def _attend(
    q, keys, values, first, stop, N, scale,
    BLOCK_N: tl.constexpr, CAUSAL: tl.constexpr, RAGGED: tl.constexpr,
):  # fmt: skip
    """The online softmax. Scaling inside the exponent costs one multiply-add."""
    row_max = tl.full((q.shape[0],), float("-inf"), dtype=tl.float32)
    total = tl.zeros((q.shape[0],), dtype=tl.float32)
    acc = tl.zeros(q.shape, dtype=tl.float32)
    for start in range(0, stop, BLOCK_N):
        v = _load(values, start, N, BLOCK_N, q.shape[1])
        scores = _scores(q, keys, first, start, N, BLOCK_N, CAUSAL, RAGGED)
        new_max = tl.maximum(row_max, tl.max(scores, axis=1) * scale)
        weights = tl.exp2(scores * scale - new_max[:, None])
        rescale = tl.exp2(row_max - new_max)
        total = total * rescale + tl.sum(weights, axis=1)
        acc = tl.dot(weights.to(tl.float16), v, acc * rescale[:, None])
        row_max = new_max
    return (acc * (1 / total)[:, None]).to(tl.float16)


@triton.jit
def _hopper_attend(
    q, keys, values, first, stop, N, scale,
    BLOCK_N: tl.constexpr, CAUSAL: tl.constexpr, RAGGED: tl.constexpr,
):  # fmt: skip
    """Subtract the first tile's maximum from every score, and start again if that was too little.

    Any shift gives the same softmax, so long as the weights fit float16. With a fixed one there is
    no maximum to keep and nothing to rescale.
    """
    shift = tl.zeros((q.shape[0],), dtype=tl.float32)
    total = tl.zeros((q.shape[0],), dtype=tl.float32)
    acc = tl.zeros(q.shape, dtype=tl.float32)
    weights = tl.zeros((q.shape[0], BLOCK_N), dtype=tl.float32)
    for start in range(0, stop, BLOCK_N):
        v = _load(values, tl.maximum(start - BLOCK_N, 0), N, BLOCK_N, q.shape[1])
        scores = _scores(q, keys, first, start, N, BLOCK_N, CAUSAL, RAGGED)
        if start == 0:
            shift = tl.max(scores, axis=1) * scale
        # The product is one tile behind, so the tensor cores work during these exponentials.
        acc = tl.dot(weights.to(tl.float16), v, acc)
        weights = tl.exp2(scores * scale - shift[:, None])
        total += tl.sum(weights, axis=1)
    v = _load(values, (stop - 1) // BLOCK_N * BLOCK_N, N, BLOCK_N, q.shape[1])
    out = (tl.dot(weights.to(tl.float16), v, acc) * (1 / total)[:, None]).to(tl.float16)
    if tl.max(total) > 65504:  # the largest float16, which one of the weights may have passed
        out = _attend(q, keys, values, first, stop, N, scale, BLOCK_N, CAUSAL, RAGGED)
    return out


def _describable(x: torch.Tensor) -> bool:
    """The copy engine needs contiguous rows that start at multiples of 16 bytes."""
    *outer, inner = x.stride()
    return inner == 1 and x.data_ptr() % 16 == 0 and all(step and step % 8 == 0 for step in outer)


def _launch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    batch, heads, N, D = q.shape
    out = q.new_empty(q.shape)
    scale = math.log2(math.e) / math.sqrt(D)  # the hardware's exponential has base 2
    card = torch.cuda.get_device_properties(q.device)
    # Small tiles let programs share a multiprocessor, and one's products overlap another's start.
    block, tensors = 64, [q, k, v, out]
    if card.major == 9 and all(map(_describable, tensors)):  # the copy engine does the addressing
        tensors = [TensorDescriptor.from_tensor(x, [1, 1, block, D]) for x in tensors]
    _attention_kernel[(batch * heads * triton.cdiv(N, block),)](
        *tensors, q.stride(), k.stride(), v.stride(), batch, heads, N, scale,
        D=D, BLOCK_M=block, BLOCK_N=block, CAUSAL=causal, RAGGED=N % block != 0,
        num_warps=4, num_stages=3,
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
