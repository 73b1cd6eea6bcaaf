"""Block-wise int4: 64 values share a scale, and two codes share a byte.

Hint: one program must own both halves of a byte: see tl.split and tl.interleave. What happens to a
block of zeros, and to a code of 16?

Run the tests with: make test HW=practice TASK=int4_quantise
and then: make test HW=practice TASK=int4_dequantise
"""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def int4_quantise_kernel(x_ptr, packed_ptr, scales_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    # BEGIN SOLUTION int4_quantise
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = rows < n
    x = tl.load(x_ptr + rows[:, None] * 64 + tl.arange(0, 64), mask=mask[:, None], other=0.0)
    scales = tl.max(tl.abs(x), axis=1) / 8
    divisors = tl.where(scales > 0, scales, 1.0)  # a row of zeros must not give 0 / 0
    steps = libdevice.rint(x / divisors[:, None])
    codes = tl.minimum(steps, 7.0).to(tl.int32) + 8  # 16 would spill into the neighbour's bits
    low, high = tl.split(tl.reshape(codes, (BLOCK_N, 32, 2)))  # the even columns, and the odd
    packed = (low | (high << 4)).to(tl.uint8)
    tl.store(packed_ptr + rows[:, None] * 32 + tl.arange(0, 32), packed, mask=mask[:, None])
    tl.store(scales_ptr + rows, scales, mask=mask)
    # END SOLUTION


def int4_quantise_triton(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(packed, scales) for x of shape (N, 64), in which each row is a block.

    scales[i] = max(|x[i]|) / 8
    code = min(round(x[i, j] / scales[i]), 7) + 8. A tie rounds to the even side, and every code in
    a row of zeros is 8.
    packed is (N, 32) of uint8: byte k has code 2k in its low four bits, and code 2k + 1 above.
    """
    # BEGIN SOLUTION int4_quantise
    n = len(x)
    packed, scales = x.new_empty((n, 32), dtype=torch.uint8), x.new_empty(n)
    int4_quantise_kernel[(triton.cdiv(n, 32),)](x, packed, scales, n, BLOCK_N=32)
    return packed, scales
    # END SOLUTION


@triton.jit
def int4_dequantise_kernel(packed_ptr, scales_ptr, out_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    # BEGIN SOLUTION int4_dequantise
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = rows < n
    offsets = rows[:, None] * 32 + tl.arange(0, 32)
    packed = tl.load(packed_ptr + offsets, mask=mask[:, None], other=0).to(tl.int32)
    scales = tl.load(scales_ptr + rows, mask=mask, other=0.0)
    codes = tl.interleave(packed & 15, packed >> 4)
    out = (codes - 8) * scales[:, None]  # in uint8, the subtraction would wrap around
    tl.store(out_ptr + rows[:, None] * 64 + tl.arange(0, 64), out, mask=mask[:, None])
    # END SOLUTION


def int4_dequantise_triton(packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """out[i, j] = (code j of row i - 8) * scales[i], of shape (N, 64), packed as above."""
    # BEGIN SOLUTION int4_dequantise
    n = len(packed)
    out = scales.new_empty((n, 64))
    int4_dequantise_kernel[(triton.cdiv(n, 32),)](packed, scales, out, n, BLOCK_N=32)
    return out
    # END SOLUTION
