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
    raise NotImplementedError("position_encoding")


def position_encoding_triton(positions: torch.Tensor, d: int) -> torch.Tensor:
    """out[i, 2k] = sin(angle) and out[i, 2k + 1] = cos(angle), of shape (N, d) and float32.

    angle = positions[i] / 10000^(2k / d). positions has N elements of int64, from 0 to 10,000.
    An odd d ends with a sine.
    """
    raise NotImplementedError("position_encoding")
