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
    raise NotImplementedError("spmv")


def spmv_triton(
    starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
) -> torch.Tensor:
    """out[i] = the sum of values[e] * x[columns[e]] over starts[i] <= e < starts[i + 1].

    The matrix has M rows, so starts has M + 1 elements and out has M. starts and columns are
    int32. A row may have no entries, or thousands.
    """
    raise NotImplementedError("spmv")
