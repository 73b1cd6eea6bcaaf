"""NF4: four-bit codes for sixteen uneven levels, spaced to suit normal values.

Hint: the levels rise, so the nearest one's index is a count of midpoints. The way back is a load
whose offsets are the codes.

Run the tests with: make test HW=practice TASK=nf4_quantise
and then: make test HW=practice TASK=nf4_dequantise
"""

import torch
import triton
import triton.language as tl


@triton.jit
def nf4_quantise_kernel(x_ptr, levels_ptr, packed_ptr, scales_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    # BEGIN SOLUTION nf4_quantise
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = rows < n
    x = tl.load(x_ptr + rows[:, None] * 64 + tl.arange(0, 64), mask=mask[:, None], other=0.0)
    scales = tl.max(tl.abs(x), axis=1)
    divisors = tl.where(scales > 0, scales, 1.0)  # a row of zeros must not give 0 / 0
    unit = x / divisors[:, None]
    codes = tl.zeros((BLOCK_N, 64), dtype=tl.int32)
    for level in tl.static_range(15):
        midpoint = (tl.load(levels_ptr + level) + tl.load(levels_ptr + level + 1)) * 0.5
        codes += (unit > midpoint).to(tl.int32)  # a tie stays with the lower level
    low, high = tl.split(tl.reshape(codes, (BLOCK_N, 32, 2)))  # the even columns, and the odd
    packed = (low | (high << 4)).to(tl.uint8)
    tl.store(packed_ptr + rows[:, None] * 32 + tl.arange(0, 32), packed, mask=mask[:, None])
    tl.store(scales_ptr + rows, scales, mask=mask)
    # END SOLUTION


def nf4_quantise_triton(x: torch.Tensor, levels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(packed, scales) for x of shape (N, 64). levels has NF4's 16 values, rising from -1 to 1.

    scales[i] = max(|x[i]|)
    code = the index of the level nearest to x[i, j] / scales[i], or to 0 in a row of zeros. Of two
    that are equally near, the lower wins.
    packed is (N, 32) of uint8: byte k has code 2k in its low four bits, and code 2k + 1 above.
    """
    # BEGIN SOLUTION nf4_quantise
    n = len(x)
    packed, scales = x.new_empty((n, 32), dtype=torch.uint8), x.new_empty(n)
    nf4_quantise_kernel[(triton.cdiv(n, 32),)](x, levels, packed, scales, n, BLOCK_N=32)
    return packed, scales
    # END SOLUTION


@triton.jit
def nf4_dequantise_kernel(packed_ptr, scales_ptr, levels_ptr, out_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    # BEGIN SOLUTION nf4_dequantise
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = rows < n
    offsets = rows[:, None] * 32 + tl.arange(0, 32)
    packed = tl.load(packed_ptr + offsets, mask=mask[:, None], other=0).to(tl.int32)
    scales = tl.load(scales_ptr + rows, mask=mask, other=0.0)
    codes = tl.interleave(packed & 15, packed >> 4)
    out = tl.load(levels_ptr + codes) * scales[:, None]  # any four bits are a valid index
    tl.store(out_ptr + rows[:, None] * 64 + tl.arange(0, 64), out, mask=mask[:, None])
    # END SOLUTION


def nf4_dequantise_triton(
    packed: torch.Tensor, scales: torch.Tensor, levels: torch.Tensor
) -> torch.Tensor:
    """out[i, j] = levels[code j of row i] * scales[i], of shape (N, 64), packed as above."""
    # BEGIN SOLUTION nf4_dequantise
    n = len(packed)
    out = scales.new_empty((n, 64))
    nf4_dequantise_kernel[(triton.cdiv(n, 32),)](packed, scales, levels, out, n, BLOCK_N=32)
    return out
    # END SOLUTION
