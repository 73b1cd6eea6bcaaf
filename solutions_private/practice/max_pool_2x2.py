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
    # BEGIN SOLUTION max_pool_2x2
    pixels = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    channel = tl.program_id(1)
    best = tl.full((BLOCK_SIZE,), float("-inf"), dtype=tl.float32)
    for corner in tl.static_range(4):
        rows = pixels // out_w * 2 + corner // 2
        cols = pixels % out_w * 2 + corner % 2
        mask = (rows < h) & (cols < w)
        # Padding with 0 would beat a window of negative pixels.
        x = tl.load(x_ptr + (channel * h + rows) * w + cols, mask=mask, other=float("-inf"))
        best = tl.maximum(best, x)
    tl.store(out_ptr + channel * out_h * out_w + pixels, best, mask=pixels < out_h * out_w)
    # END SOLUTION


def max_pool_2x2_triton(x: torch.Tensor) -> torch.Tensor:
    """out[c, i, j] = the largest of x[c, 2i : 2i + 2, 2j : 2j + 2], where x has shape (C, H, W).

    The result has shape (C, ceil(H / 2), ceil(W / 2)). A window that hangs over an edge uses the
    pixels that exist.
    """
    # BEGIN SOLUTION max_pool_2x2
    c, h, w = x.shape
    out_h, out_w = triton.cdiv(h, 2), triton.cdiv(w, 2)
    out = x.new_empty((c, out_h, out_w))
    grid = (triton.cdiv(out_h * out_w, 512), c)
    max_pool_2x2_kernel[grid](x, out, h, w, out_h, out_w, BLOCK_SIZE=512)
    return out
    # END SOLUTION
