"""2×2 max pooling, with partial windows at the edges.

Hint: think from the output: each of its pixels takes four loads. What should a pixel that does not
exist count as?

Run the tests with: make test HW=practice TASK=max_pool_2x2
"""

import torch
import triton
import triton.language as tl


@triton.jit
def max_pool_2x2_kernel(x_ptr, out_ptr, h, w, out_h, out_w, BLOCK_SIZE: tl.constexpr):
    """Each program writes BLOCK_SIZE consecutive pixels of one channel."""
    raise NotImplementedError("max_pool_2x2")


def max_pool_2x2_triton(x: torch.Tensor) -> torch.Tensor:
    """out[c, i, j] = the largest of x[c, 2i : 2i + 2, 2j : 2j + 2], where x has shape (C, H, W).

    The result has shape (C, ceil(H / 2), ceil(W / 2)). A window that hangs over an edge uses the
    pixels that exist.
    """
    raise NotImplementedError("max_pool_2x2")
