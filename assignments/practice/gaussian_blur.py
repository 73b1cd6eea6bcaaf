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
    raise NotImplementedError("gaussian_blur")


def gaussian_blur_triton(image: torch.Tensor, sigma: float, radius: int) -> torch.Tensor:
    """out[i, j] = the sum of g(u) * g(v) * image[i + u, j + v] over -radius <= u, v <= radius.

    g(u) is exp(-u² / (2 * sigma²)), scaled so that those 2 * radius + 1 weights add up to 1.
    image has shape (H, W), and a coordinate outside it moves to the nearest edge.
    0.5 <= sigma <= 10, and 1 <= radius <= 8.
    """
    raise NotImplementedError("gaussian_blur")
