"""Transposed 2-D convolution: a scatter, turned into a gather.

Hint: ask which input pixel reaches each output pixel through each tap, if any does. In a kernel,
// and % round towards zero, so -1 // 2 is 0.

Run the tests with: make test HW=practice TASK=conv_transpose
"""

import torch
import triton
import triton.language as tl


# BEGIN SOLUTION conv_transpose
@triton.jit
def _source(place, tap, stride, padding, size):
    """Along one axis: the input that reaches `place` through `tap`, and whether there is one."""
    scaled = place + padding - tap
    return scaled // stride, (scaled >= 0) & (scaled % stride == 0) & (scaled < size * stride)


# END SOLUTION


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
    # BEGIN SOLUTION conv_transpose
    pixels = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    outs = tl.program_id(1) * BLOCK_O + tl.arange(0, BLOCK_O)
    image = tl.program_id(2)
    # Each output has one owner that gathers its terms, so no atomics are needed.
    acc = tl.zeros((BLOCK_O, BLOCK_SIZE), dtype=tl.float32)
    for tap in range(k * k):
        i, row_exists = _source(pixels // out_w, tap // k, stride, padding, h)
        j, col_exists = _source(pixels % out_w, tap % k, stride, padding, w)
        for channel in range(c):
            x_ptrs = x_ptr + ((image * c + channel) * h + i) * w + j
            x = tl.load(x_ptrs, mask=row_exists & col_exists, other=0.0)
            weight_ptrs = weight_ptr + (channel * o + outs) * k * k + tap
            weight = tl.load(weight_ptrs, mask=outs < o, other=0.0)
            acc += weight[:, None] * x
    offsets = (image * o + outs[:, None]) * out_h * out_w + pixels[None, :]
    tl.store(out_ptr + offsets, acc, mask=(outs[:, None] < o) & (pixels[None, :] < out_h * out_w))
    # END SOLUTION


def conv_transpose_triton(
    x: torch.Tensor, weight: torch.Tensor, stride: int, padding: int
) -> torch.Tensor:
    """Each x[b, c, i, j] * weight[c, o, u, v] is added to out[b, o, row, col], if that exists.

    row = i * stride + u - padding, and col = j * stride + v - padding.
    x is (B, C, H, W) and weight is (C, O, K, K), with K <= 5, 1 <= stride <= 3 and padding < K.
    out is (B, O, size(H), size(W)), where size(n) = (n - 1) * stride + K - 2 * padding >= 1.
    No TF32.
    """
    # BEGIN SOLUTION conv_transpose
    (batch, c, h, w), (_, o, k, _) = x.shape, weight.shape
    out_h, out_w = ((n - 1) * stride + k - 2 * padding for n in (h, w))
    out = x.new_empty((batch, o, out_h, out_w))
    grid = (triton.cdiv(out_h * out_w, 256), triton.cdiv(o, 16), batch)
    conv_transpose_kernel[grid](
        x, weight, out, stride, padding, c, h, w, o, k, out_h, out_w, BLOCK_O=16, BLOCK_SIZE=256
    )
    return out
    # END SOLUTION
