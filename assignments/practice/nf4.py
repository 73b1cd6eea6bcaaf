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
    raise NotImplementedError("nf4_quantise")


def nf4_quantise_triton(x: torch.Tensor, levels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(packed, scales) for x of shape (N, 64). levels has NF4's 16 values, rising from -1 to 1.

    scales[i] = max(|x[i]|)
    code = the index of the level nearest to x[i, j] / scales[i], or to 0 in a row of zeros. Of two
    that are equally near, the lower wins.
    packed is (N, 32) of uint8: byte k has code 2k in its low four bits, and code 2k + 1 above.
    """
    raise NotImplementedError("nf4_quantise")


@triton.jit
def nf4_dequantise_kernel(packed_ptr, scales_ptr, levels_ptr, out_ptr, n, BLOCK_N: tl.constexpr):
    """Each program handles BLOCK_N rows."""
    raise NotImplementedError("nf4_dequantise")


def nf4_dequantise_triton(
    packed: torch.Tensor, scales: torch.Tensor, levels: torch.Tensor
) -> torch.Tensor:
    """out[i, j] = levels[code j of row i] * scales[i], of shape (N, 64), packed as above."""
    raise NotImplementedError("nf4_dequantise")
