"""Gaussian blur with clamped edges: a stencil.

Hint: clamp the coordinates instead of masking the load. The weights are a product, so a pass along
the rows and one down the columns do the same job with far fewer loads.

Run the tests with: make test HW=practice TASK=gaussian_blur
"""

import torch
import triton
import triton.language as tl


@triton.jit
def blur_kernel(
    in_ptr,
    out_ptr,
    sigma,
    radius,
    h,
    w,
    DOWN: tl.constexpr,
    BLOCK_H: tl.constexpr,
    BLOCK_W: tl.constexpr,
):
    """Each program blurs one tile in one direction: down if DOWN is 1, and across if it is 0."""
    # BEGIN SOLUTION gaussian_blur
    rows = tl.program_id(0) * BLOCK_H + tl.arange(0, BLOCK_H)[:, None]
    cols = tl.program_id(1) * BLOCK_W + tl.arange(0, BLOCK_W)[None, :]
    acc = tl.zeros((BLOCK_H, BLOCK_W), dtype=tl.float32)
    total = 0.0
    for u in range(-radius, radius + 1):
        weight = tl.exp(-u * u / (2 * sigma * sigma))
        # A clamped coordinate is always inside the image, so this load needs no mask.
        source_rows = tl.minimum(tl.maximum(rows + u * DOWN, 0), h - 1)
        source_cols = tl.minimum(tl.maximum(cols + u * (1 - DOWN), 0), w - 1)
        acc += weight * tl.load(in_ptr + source_rows * w + source_cols)
        total += weight
    tl.store(out_ptr + rows * w + cols, acc / total, mask=(rows < h) & (cols < w))
    # END SOLUTION


def gaussian_blur_triton(image: torch.Tensor, sigma: float, radius: int) -> torch.Tensor:
    """out[i, j] = the sum of g(u) * g(v) * image[i + u, j + v] over -radius <= u, v <= radius.

    g(u) is exp(-u² / (2 * sigma²)), scaled so that those 2 * radius + 1 weights add up to 1.
    image has shape (H, W), and a coordinate outside it moves to the nearest edge.
    0.5 <= sigma <= 10, and 1 <= radius <= 8.
    """
    # BEGIN SOLUTION gaussian_blur
    h, w = image.shape
    across, out = torch.empty_like(image), torch.empty_like(image)
    grid = (triton.cdiv(h, 16), triton.cdiv(w, 128))
    # Two launches, since the second pass reads what the neighbouring tiles wrote in the first.
    blur_kernel[grid](image, across, sigma, radius, h, w, DOWN=0, BLOCK_H=16, BLOCK_W=128)
    blur_kernel[grid](across, out, sigma, radius, h, w, DOWN=1, BLOCK_H=16, BLOCK_W=128)
    return out
    # END SOLUTION
