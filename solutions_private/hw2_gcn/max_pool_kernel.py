"""Max pooling over a graph's nodes, forward and backward.

You write the kernels and their launchers, and may change the kernels' arguments or add kernels.
Run the tests with: make test HW=hw2 TASK=max_pool_forward (or max_pool_backward, max_pool_speed)
"""

from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def _max_pool_kernel_forward(
    x_ptr, values_ptr, indices_ptr, n_rows, n_cols, BLOCK_N: tl.constexpr, BLOCK_C: tl.constexpr
):
    """Find each column's largest value, and the first row that holds it."""
    # BEGIN SOLUTION max_pool_forward
    # Neighbouring lanes take neighbouring columns, so loads coalesce. That alone gives too few
    # programs to fill the card, so the grid's second axis shares the rows out as well.
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    part = tl.program_id(1)
    lanes = tl.arange(0, BLOCK_N)
    # Each lane keeps its own best, so lanes need not talk inside the loop.
    best = tl.full((BLOCK_N, BLOCK_C), float("-inf"), dtype=tl.float32)
    best_start = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.int32)
    for start in range(part * BLOCK_N, n_rows, tl.num_programs(1) * BLOCK_N):
        rows = start + lanes
        mask = (rows[:, None] < n_rows) & (cols[None, :] < n_cols)
        pointers = x_ptr + rows[:, None] * n_cols + cols[None, :]
        # x is read once, so it need not push others' data out of the L2 cache, to be written back.
        # That saves microseconds, but costs a few percent of bandwidth, so it pays up to 256 MiB.
        if n_rows * n_cols < 2**26:
            x = _load_tile(pointers, mask, EVICTION="evict_first")
        else:
            x = _load_tile(pointers, mask, EVICTION="")
        better = x > best  # strictly, so that the earlier row keeps a tie
        best = tl.where(better, x, best)
        best_start = tl.where(better, start, best_start)
    values, indices = _first_max(best, best_start + lanes[:, None], n_rows)
    tl.store(values_ptr + part * n_cols + cols, values, mask=cols < n_cols)
    tl.store(indices_ptr + part * n_cols + cols, indices, mask=cols < n_cols)
    # END SOLUTION


# BEGIN SOLUTION max_pool_forward
@triton.jit
def _load_tile(pointers, mask, EVICTION: tl.constexpr):
    return tl.load(pointers, mask=mask, other=float("-inf"), eviction_policy=EVICTION)


@triton.jit
def _first_max(values, rows, n_rows):
    """Each column's largest value in a tile, and the lowest of the rows that hold it."""
    largest = tl.max(values, axis=0)
    return largest, tl.min(tl.where(values == largest[None, :], rows, n_rows), axis=0)


@triton.jit
def _merge_kernel(
    part_values_ptr,
    part_indices_ptr,
    values_ptr,
    indices_ptr,
    n_parts,
    n_rows,
    n_cols,
    BLOCK_P: tl.constexpr,
    BLOCK_C: tl.constexpr,
):
    """Choose among the parts' winners. A second launch is what waits for all of the first."""
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    parts = tl.arange(0, BLOCK_P)
    offsets = parts[:, None] * n_cols + cols[None, :]
    mask = (parts[:, None] < n_parts) & (cols[None, :] < n_cols)
    part_values = tl.load(part_values_ptr + offsets, mask=mask, other=float("-inf"))
    part_indices = tl.load(part_indices_ptr + offsets, mask=mask, other=0)
    values, indices = _first_max(part_values, part_indices, n_rows)
    tl.store(values_ptr + cols, values, mask=cols < n_cols)
    tl.store(indices_ptr + cols, indices, mask=cols < n_cols)


# END SOLUTION
def _max_pool_triton_forward(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """values[c] = the largest x[n, c] over n, and indices[c] = the first n that holds it.

    x has shape (N, C). Both results have shape (C,): values in float32, indices in int64.
    """
    # BEGIN SOLUTION max_pool_forward
    n_rows, n_cols = x.shape
    block_n, block_c = 8, 512
    col_blocks = triton.cdiv(n_cols, block_c)
    # Four programs for each multiprocessor keep enough loads in flight, and all finish together.
    programs = 4 * torch.cuda.get_device_properties(x.device).multi_processor_count
    n_parts = max(1, min(programs // col_blocks, n_rows // (2 * block_n)))
    values = x.new_empty(n_cols)
    indices = x.new_empty(n_cols, dtype=torch.int64)
    part_values, part_indices = values, indices
    if n_parts > 1:
        part_values = x.new_empty((n_parts, n_cols))
        part_indices = x.new_empty((n_parts, n_cols), dtype=torch.int32)
    _max_pool_kernel_forward[(col_blocks, n_parts)](
        x, part_values, part_indices, n_rows, n_cols, BLOCK_N=block_n, BLOCK_C=block_c
    )
    if n_parts > 1:
        block_p = triton.next_power_of_2(n_parts)
        merged = max(8, 512 // block_p)
        _merge_kernel[(triton.cdiv(n_cols, merged),)](
            part_values, part_indices, values, indices, n_parts, n_rows, n_cols,
            BLOCK_P=block_p, BLOCK_C=merged,
        )  # fmt: skip
    return values, indices
    # END SOLUTION


@triton.jit
def _max_pool_kernel_backward(indices_ptr, grad_ptr, out_ptr, n_cols, BLOCK_SIZE: tl.constexpr):
    """Send each column's gradient to the row that won it."""
    # BEGIN SOLUTION max_pool_backward
    cols = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = cols < n_cols
    rows = tl.load(indices_ptr + cols, mask=mask, other=0)
    grad = tl.load(grad_ptr + cols, mask=mask, other=0.0)
    tl.store(out_ptr + rows * n_cols + cols, grad, mask=mask)
    # END SOLUTION


def _max_pool_triton_backward(
    indices: torch.Tensor, grad: torch.Tensor, shape: tuple[int, int]
) -> torch.Tensor:
    """out[indices[c], c] = grad[c], and 0 elsewhere. out has the forward input's shape (N, C)."""
    # BEGIN SOLUTION max_pool_backward
    n_cols = shape[1]
    out = grad.new_zeros(shape)  # the kernel writes only one element of each column
    grid = (triton.cdiv(n_cols, 256),)
    _max_pool_kernel_backward[grid](indices, grad, out, n_cols, BLOCK_SIZE=256)
    return out
    # END SOLUTION


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        values, indices = _max_pool_triton_forward(x.contiguous())
        ctx.save_for_backward(indices)
        ctx.shape = x.shape
        return values

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        # Autograd may pass an expanded gradient, whose elements all share one address.
        return _max_pool_triton_backward(ctx.saved_tensors[0], grad.contiguous(), ctx.shape)


def custom_max_pool(x: torch.Tensor) -> torch.Tensor:
    return _MaxPool.apply(x)


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="max_pool_forward", backward="max_pool_backward")
