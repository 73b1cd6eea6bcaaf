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
    # BEGIN SOLUTION conv_transpose
    # It is faster to take pixels that are a stride apart, since those share their taps. So each
    # run of `stride` programs interleaves its pixels, to fill one stretch of a row.
    BLOCK_C: tl.constexpr = 16
    first = tl.program_id(0) // stride * BLOCK_SIZE * stride + tl.program_id(0) % stride
    row = tl.program_id(1)
    image = tl.program_id(2) // tl.cdiv(o, BLOCK_O)
    outs = tl.program_id(2) % tl.cdiv(o, BLOCK_O) * BLOCK_O + tl.arange(0, BLOCK_O)
    lanes = tl.arange(0, BLOCK_SIZE)
    # Each output has one owner that gathers its terms, so no atomics are needed.
    acc = tl.zeros((BLOCK_O, BLOCK_SIZE), dtype=tl.float32)
    # Only every stride-th tap reaches these pixels. For those taps the divisions are exact, so a
    # negative index cannot round up to 0.
    for u in range((row + padding) % stride, k, stride):
        for v in range((first + padding) % stride, k, stride):
            i, j = (row + padding - u) // stride, (first + padding - v) // stride + lanes
            exists = (i >= 0) & (i < h) & (j >= 0) & (j < w)
            for start in range(0, c, BLOCK_C):
                ins = start + tl.arange(0, BLOCK_C)
                x_ptrs = x_ptr + ((image * c + ins[:, None]) * h + i) * w + j[None, :]
                x = tl.load(x_ptrs, mask=(ins[:, None] < c) & exists[None, :], other=0.0)
                weight_ptrs = weight_ptr + ((ins[None, :] * o + outs[:, None]) * k + u) * k + v
                weight_mask = (ins[None, :] < c) & (outs[:, None] < o)
                weight = tl.load(weight_ptrs, mask=weight_mask, other=0.0)
                acc += tl.dot(weight, x, input_precision="ieee")  # the default is TF32
    cols = first + lanes * stride
    offsets = ((image * o + outs[:, None]) * out_h + row) * out_w + cols[None, :]
    tl.store(out_ptr + offsets, acc, mask=(outs[:, None] < o) & (cols[None, :] < out_w))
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
    grid = (triton.cdiv(out_w, 128 * stride) * stride, out_h, batch * triton.cdiv(o, 16))
    sizes = c, h, w, o, k, out_h, out_w
    blocks = {"BLOCK_O": 16, "BLOCK_SIZE": 128}
    # The loop over channels is too short to gain from loading ahead, so it gets one stage.
    conv_transpose_kernel[grid](
        x, weight, out, stride, padding, *sizes, **blocks, num_warps=2, num_stages=1
    )
    return out
    # END SOLUTION
