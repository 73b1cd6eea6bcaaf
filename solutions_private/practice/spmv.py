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
    # Most sparse rows are short, and would leave further warps idle.
    spmv_kernel[(m,)](starts, columns, values, x, out, BLOCK_SIZE=128, num_warps=1)
    return out
    # END SOLUTION
