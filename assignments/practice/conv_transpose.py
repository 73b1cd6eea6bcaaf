"""Transposed 2-D convolution: a scatter, turned into a gather.

Hint: ask which input pixel reaches each output pixel through each tap, if any does. Pixels that
are a stride apart use the same taps, and for each tap the sum over channels is a matrix product.
In a kernel, // and % round towards zero, so -1 // 2 is 0.

Run the tests with: make test HW=practice TASK=conv_transpose
"""

import torch
import triton
import triton.language as tl


@triton.jit
def conv_transpose_kernel(
    x_ptr,
    weight_ptr,
    out_ptr,
    stride,
    padding,
    c,
    h,
    w,
    o,
    k,
    out_h,
    out_w,
    BLOCK_O: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
):
    """Each program writes BLOCK_SIZE consecutive pixels of BLOCK_O channels of one image."""
    raise NotImplementedError("conv_transpose")


def conv_transpose_triton(
    x: torch.Tensor, weight: torch.Tensor, stride: int, padding: int
) -> torch.Tensor:
    """Each x[b, c, i, j] * weight[c, o, u, v] is added to out[b, o, row, col], if that exists.

    row = i * stride + u - padding, and col = j * stride + v - padding.
    x is (B, C, H, W) and weight is (C, O, K, K), with K <= 5, 1 <= stride <= 3 and padding < K.
    out is (B, O, size(H), size(W)), where size(n) = (n - 1) * stride + K - 2 * padding >= 1.
    No TF32.
    """
    raise NotImplementedError("conv_transpose")
