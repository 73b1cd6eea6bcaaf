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
    # BEGIN SOLUTION layouts
    # A square tile is contiguous along one axis in either layout, so both sides coalesce.
    rows = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    cols = tl.program_id(1) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = (rows[:, None] < n_rows) & (cols[None, :] < n_cols)
    x = tl.load(x_ptr + rows[:, None] * x_stride0 + cols[None, :] * x_stride1, mask=mask, other=0.0)
    tl.store(out_ptr + rows[:, None] * out_stride0 + cols[None, :] * out_stride1, x, mask=mask)
    # END SOLUTION


def copy_to_layout(x: torch.Tensor, stride: tuple[int, int]) -> torch.Tensor:
    """A new float32 matrix with x's shape and values, and these strides.

    x may be row-major, column-major, padded or broadcast (a stride of 0). `stride` is never
    broadcast. torch.empty_strided allocates a layout; a kernel must do the copying.
    """
    # BEGIN SOLUTION layouts
    out = torch.empty_strided(x.shape, stride, dtype=x.dtype, device=x.device)
    grid = (triton.cdiv(x.shape[0], 64), triton.cdiv(x.shape[1], 64))
    _copy_kernel[grid](x, out, *x.shape, *x.stride(), *stride, BLOCK_SIZE=64)
    return out
    # END SOLUTION
