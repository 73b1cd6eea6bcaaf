"""Sinusoidal position encoding: a kernel that writes far more than it reads.

Hint: there is no tl.pow, but b^e is exp(e * log(b)). Columns 2k and 2k + 1 share a frequency.

Run the tests with: make test HW=practice TASK=position_encoding
"""

import torch
import triton
import triton.language as tl

LOG_10000 = tl.constexpr(9.210340371976184)


@triton.jit
def position_encoding_kernel(
    positions_ptr, out_ptr, n, d, BLOCK_N: tl.constexpr, BLOCK_D: tl.constexpr
):
    """Each program writes one tile of BLOCK_N rows and BLOCK_D columns."""
    # BEGIN SOLUTION position_encoding
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    cols = tl.program_id(1) * BLOCK_D + tl.arange(0, BLOCK_D)
    positions = tl.load(positions_ptr + rows, mask=rows < n, other=0).to(tl.float32)
    frequency = tl.exp(-LOG_10000 * (cols // 2 * 2) / d)  # once for all of the tile's rows
    # cos(angle) is sin(angle + π/2), so one sine serves both kinds of column.
    phase = cols % 2 * 1.5707963267948966
    out = tl.sin(positions[:, None] * frequency[None, :] + phase[None, :])
    mask = (rows[:, None] < n) & (cols[None, :] < d)
    tl.store(out_ptr + rows[:, None] * d + cols[None, :], out, mask=mask)
    # END SOLUTION


def position_encoding_triton(positions: torch.Tensor, d: int) -> torch.Tensor:
    """out[i, 2k] = sin(angle) and out[i, 2k + 1] = cos(angle), of shape (N, d) and float32.

    angle = positions[i] / 10000^(2k / d). positions has N elements of int64, from 0 to 10,000.
    An odd d ends with a sine.
    """
    # BEGIN SOLUTION position_encoding
    n = len(positions)
    out = torch.empty((n, d), dtype=torch.float32, device=positions.device)
    grid = (triton.cdiv(n, 16), triton.cdiv(d, 128))
    position_encoding_kernel[grid](positions, out, n, d, BLOCK_N=16, BLOCK_D=128)
    return out
    # END SOLUTION
