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
    raise NotImplementedError("int4_quantise")


def int4_quantise_triton(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(packed, scales) for x of shape (N, 64), in which each row is a block.

    scales[i] = max(|x[i]|) / 8
    code = min(round(x[i, j] / scales[i]), 7) + 8. A tie rounds to the even side, and every code in
    a row of zeros is 8.
    packed is (N, 32) of uint8: byte k has code 2k in its low four bits, and code 2k + 1 above.
    """
    raise NotImplementedError("int4_quantise")


@triton.jit
def int4_dequantise_kernel(packed_ptr, scales_ptr, out_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    raise NotImplementedError("int4_dequantise")


def int4_dequantise_triton(packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """out[i, j] = (code j of row i - 8) * scales[i], of shape (N, 64), packed as above."""
    raise NotImplementedError("int4_dequantise")
