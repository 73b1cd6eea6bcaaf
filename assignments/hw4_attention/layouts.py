"""A layout is a shape and a stride: element (i, j) lies at i * stride[0] + j * stride[1].

Run the tests with: make test HW=hw4 TASK=layouts
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _copy_kernel(
    x_ptr, out_ptr, n_rows, n_cols, x_stride0, x_stride1, out_stride0, out_stride1,
    BLOCK_SIZE: tl.constexpr,
):  # fmt: skip
    raise NotImplementedError("layouts")


def copy_to_layout(x: torch.Tensor, stride: tuple[int, int]) -> torch.Tensor:
    """A new float32 matrix with x's shape and values, and these strides.

    x may be row-major, column-major, padded or broadcast (a stride of 0). `stride` is never
    broadcast. torch.empty_strided allocates a layout; a kernel must do the copying.
    """
    raise NotImplementedError("layouts")
