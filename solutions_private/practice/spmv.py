"""A sparse matrix in CSR form times a vector.

Hint: a loop's bounds can be values that you loaded. A row with no entries still has a result.

Run the tests with: make test HW=practice TASK=spmv
"""

import torch
import triton
import triton.language as tl


@triton.jit
def spmv_kernel(starts_ptr, columns_ptr, values_ptr, x_ptr, out_ptr, BLOCK_SIZE: tl.constexpr):
    """Each program handles one row."""
    # BEGIN SOLUTION spmv
    row = tl.program_id(0)
    begin, end = tl.load(starts_ptr + row), tl.load(starts_ptr + row + 1)
    total = tl.zeros((BLOCK_SIZE,), dtype=tl.float32)
    for start in range(begin, end, BLOCK_SIZE):  # no step at all for an empty row
        entries = start + tl.arange(0, BLOCK_SIZE)
        mask = entries < end
        columns = tl.load(columns_ptr + entries, mask=mask, other=0)
        values = tl.load(values_ptr + entries, mask=mask, other=0.0)
        total += values * tl.load(x_ptr + columns)  # a masked lane adds 0 * x[0]
    tl.store(out_ptr + row, tl.sum(total, axis=0))
    # END SOLUTION


# BEGIN SOLUTION spmv
@triton.jit
def short_rows_kernel(
    starts_ptr, columns_ptr, values_ptr, x_ptr, out_ptr, m,
    BLOCK_M: tl.constexpr, BLOCK_SIZE: tl.constexpr,
):  # fmt: skip
    """Each program handles BLOCK_M rows, BLOCK_SIZE entries of each at a time."""
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    begin = tl.load(starts_ptr + rows, mask=rows < m, other=0)
    end = tl.load(starts_ptr + rows + 1, mask=rows < m, other=0)  # rows past the last are empty
    total = tl.zeros((BLOCK_M, BLOCK_SIZE), dtype=tl.float32)
    for start in range(0, tl.max(end - begin, axis=0), BLOCK_SIZE):  # as far as the longest row
        entries = begin[:, None] + start + tl.arange(0, BLOCK_SIZE)[None, :]
        mask = entries < end[:, None]
        columns = tl.load(columns_ptr + entries, mask=mask, other=0)
        values = tl.load(values_ptr + entries, mask=mask, other=0.0)
        total += values * tl.load(x_ptr + columns)  # a masked lane adds 0 * x[0]
    tl.store(out_ptr + rows, tl.sum(total, axis=1), mask=rows < m)


# END SOLUTION
def spmv_triton(
    starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
) -> torch.Tensor:
    """out[i] = the sum of values[e] * x[columns[e]] over starts[i] <= e < starts[i + 1].

    The matrix has M rows, so starts has M + 1 elements and out has M. starts and columns are
    int32. A row may have no entries, or thousands.
    """
    # BEGIN SOLUTION spmv
    m = len(starts) - 1
    out = x.new_empty(m)
    if len(values) >= 128 * m:
        spmv_kernel[(m,)](starts, columns, values, x, out, BLOCK_SIZE=128, num_warps=1)
    else:  # one row alone is too little work for a program
        grid = (triton.cdiv(m, 16),)
        short_rows_kernel[grid](starts, columns, values, x, out, m, BLOCK_M=16, BLOCK_SIZE=32)
    return out
    # END SOLUTION
