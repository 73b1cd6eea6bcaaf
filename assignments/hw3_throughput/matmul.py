"""Matrix products on the tensor cores, in float16 and in 8-bit floats.

Run the tests with: make test HW=hw3 TASK=matmul (or matmul_speed, matmul_fp8)
"""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def _matmul_kernel(
    a_ptr, b_ptr, out_ptr, M, N, K, stride_am, stride_ak, stride_bk, stride_bn,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """Each program computes one tile of the result. Take the tiles in groups of rows."""
    raise NotImplementedError("matmul")


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b in float16, summed in float32. a is (M, K) and b is (K, N), with any strides."""
    raise NotImplementedError("matmul")


def matmul_fp8(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The same product for float8_e5m2 inputs. The result is float16."""
    raise NotImplementedError("matmul_fp8")
