"""Max pooling's forward pass, plainly: one kernel, launched twice. To show after the deadline."""

import torch
import triton
import triton.language as tl


@triton.jit
def _max_kernel(
    x_ptr, origins_ptr, values_ptr, indices_ptr, n_rows, n_cols, share,
    BLOCK_N: tl.constexpr, BLOCK_C: tl.constexpr,
):  # fmt: skip
    """Each column's first maximum, among this program's share of the rows."""
    # Neighbouring lanes take neighbouring columns, so loads coalesce.
    cols, part = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C), tl.program_id(1)
    # Each lane keeps its own best, so lanes need not talk inside the loop.
    best = tl.full((BLOCK_N, BLOCK_C), float("-inf"), dtype=tl.float32)
    best_row = tl.full((BLOCK_N, BLOCK_C), part * share, dtype=tl.int32)
    for start in range(part * share, tl.minimum((part + 1) * share, n_rows), BLOCK_N):
        rows = start + tl.arange(0, BLOCK_N)[:, None]
        inside = (rows < n_rows) & (cols[None, :] < n_cols)
        x = tl.load(x_ptr + rows * n_cols + cols[None, :], mask=inside, other=float("-inf"))
        best_row = tl.where(x > best, rows, best_row)  # strictly, so the earlier row keeps a tie
        best = tl.maximum(best, x)
    value = tl.max(best, axis=0)
    row = tl.min(tl.where(best == value[None, :], best_row, n_rows), axis=0)
    if origins_ptr is not None:  # x holds the parts' winners, and this says where each came from
        row = tl.load(origins_ptr + row * n_cols + cols, mask=cols < n_cols, other=0)
    tl.store(values_ptr + part * n_cols + cols, value, mask=cols < n_cols)
    tl.store(indices_ptr + part * n_cols + cols, row, mask=cols < n_cols)


def _winners(x: torch.Tensor, origins: torch.Tensor | None, share: int, tile: tuple[int, int]):
    n_rows, n_cols = x.shape
    shape = triton.cdiv(n_rows, share), n_cols
    values, indices = x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)
    grid = triton.cdiv(n_cols, tile[1]), len(values)
    _max_kernel[grid](x, origins, values, indices, n_rows, n_cols, share, *tile)
    return values, indices


def _max_pool_triton_forward(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    # The columns alone give too few programs to fill the card, so the rows are shared out too.
    values, indices = _winners(x, None, share=256, tile=(16, 128))
    # A second launch is what waits for all of the first.
    values, indices = _winners(values, indices, share=len(values), tile=(64, 32))
    return values[0], indices[0]
