"""A tiled matrix product. It is given: read it, then start fused_kernels.py from it."""

from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def tile_position(tile, M, N, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    """The row and the column of the result's tile number `tile`.

    Tiles are numbered down bands of eight rows. The programs that run together then read the
    same few rows of a and columns of b, and find them in the L2 cache.
    """
    tiles_in_band = 8 * tl.cdiv(N, BLOCK_N)
    top = tile // tiles_in_band * 8
    height = tl.minimum(tl.cdiv(M, BLOCK_M) - top, 8)
    return top + tile % tiles_in_band % height, tile % tiles_in_band // height


@triton.jit
def _matmul_kernel(
    a_ptr, b_ptr, out_ptr, M, N, K, stride_am, stride_ak, stride_bk, stride_bn,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """Each program computes one tile of out = a @ b, taking BLOCK_K terms of the sum at a time."""
    pid_m, pid_n = tile_position(tl.program_id(0), M, N, BLOCK_M, BLOCK_N)
    m = pid_m * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    n = pid_n * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    product = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)  # float32 even for float16 inputs
    for first in range(0, K, BLOCK_K):
        k = first + tl.arange(0, BLOCK_K)
        a_offsets = m * stride_am + k[None, :] * stride_ak
        b_offsets = k[:, None] * stride_bk + n * stride_bn
        # Zeros past the edges add nothing to the sum.
        a_tile = tl.load(a_ptr + a_offsets, mask=(m < M) & (k[None, :] < K), other=0.0)
        b_tile = tl.load(b_ptr + b_offsets, mask=(k[:, None] < K) & (n < N), other=0.0)
        product = tl.dot(a_tile, b_tile, product)  # float32 operands are rounded to TF32
    tl.store(out_ptr + m * N + n, product, mask=(m < M) & (n < N))  # rounds to out's dtype


def _matmul_triton(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b for shapes (M, K) and (K, N), both float16 or both float32, with any strides."""
    (M, K), N = a.shape, b.shape[1]
    if b.shape[0] != K or a.dtype != b.dtype:
        raise ValueError(
            f"cannot multiply {a.dtype} {tuple(a.shape)} by {b.dtype} {tuple(b.shape)}"
        )
    out = a.new_empty((M, N))
    # Three stages of both tiles wait in shared memory, so wider elements get a shorter BLOCK_K.
    block, block_k = (128 if min(M, N) >= 128 else 64), 128 // a.element_size()
    grid = (triton.cdiv(M, block) * triton.cdiv(N, block),)
    _matmul_kernel[grid](
        a, b, out, M, N, K, *a.stride(), *b.stride(),
        BLOCK_M=block, BLOCK_N=block, BLOCK_K=block_k, num_warps=4, num_stages=3,
    )  # fmt: skip
    return out


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(a, b)
        return _matmul_triton(a, b)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, torch.Tensor | None]:
        a, b = ctx.saved_tensors
        grad_a = _matmul_triton(grad, b.T) if ctx.needs_input_grad[0] else None
        grad_b = _matmul_triton(a.T, grad) if ctx.needs_input_grad[1] else None
        return grad_a, grad_b


def custom_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return _Matmul.apply(a, b)


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="custom_matmul", backward="custom_matmul")
