"""Fused kernels: several operators in one launch, with nothing stored between them.

Only matmul_relu is required. Add whatever kernels you need; matmul_kernel.py is your model.
Run the tests with: make test HW=hw2 TASK=matmul_relu
"""

import torch
import triton
import triton.language as tl
from matmul_kernel import tile_position
from triton.tools.tensor_descriptor import TensorDescriptor


def matmul_relu(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """max(a @ b, 0) in one launch, for a of shape (M, K) and b of shape (K, N).

    Both are float16 or both float32, and so is the result. Accumulate in float32; TF32 is allowed.
    """
    raise NotImplementedError("matmul_relu")


def relu_max_pool(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Optional. The column maxima of max(x, 0) and their first rows, with no N × C buffer.

    x has shape (N, C). Both results have shape (C,): values in float32, rows in int64.
    """
    raise NotImplementedError("relu_max_pool")


def gcn_layer(a: torch.Tensor, h: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    """Optional. max(a @ h @ w, 0) in one launch, for float32 shapes (N, N), (N, F) and (F, G)."""
    raise NotImplementedError("gcn_layer")


def matmul_max_pool(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Optional. The column maxima of a @ b and their first rows, with no M × N buffer.

    a is (M, K) and b is (K, N), in float32. Use at most two launches: partial maxima in the
    product's kernel, then a small one. Both results have shape (N,): float32 and int64.
    """
    raise NotImplementedError("matmul_max_pool")


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="matmul_relu")
