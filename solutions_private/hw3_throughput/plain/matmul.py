"""The matrix product, plainly: one tile for each program. To show after the deadline."""

import torch
import triton
import triton.language as tl


@triton.jit
def _matmul_kernel(
    a_ptr, b_ptr, out_ptr, M, N, K, a_stride, b_stride, TILE: tl.constexpr, DEPTH: tl.constexpr
):
    # Programs run down eight rows of tiles before they move across, so neighbours share their
    # operands in the L2 cache.
    tiles_m, tiles_n = tl.cdiv(M, TILE), tl.cdiv(N, TILE)
    program = tl.program_id(0)
    tile_m, tile_n = tl.swizzle2d(program // tiles_n, program % tiles_n, tiles_m, tiles_n, 8)
    rows = tile_m * TILE + tl.arange(0, TILE)[:, None]
    cols = tile_n * TILE + tl.arange(0, TILE)[None, :]
    acc = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, K, DEPTH):
        across, down = start + tl.arange(0, DEPTH)[None, :], start + tl.arange(0, DEPTH)[:, None]
        # Zeros past K add nothing to the sum.
        a = tl.load(
            a_ptr + rows * a_stride[0] + across * a_stride[1], (rows < M) & (across < K), 0.0
        )
        b = tl.load(b_ptr + down * b_stride[0] + cols * b_stride[1], (down < K) & (cols < N), 0.0)
        acc = tl.dot(a, b, acc)
    tl.store(out_ptr + rows * N + cols, acc.to(tl.float16), mask=(rows < M) & (cols < N))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (M, K), N = a.shape, b.shape[1]
    out = a.new_empty((M, N), dtype=torch.float16)
    # A tile of 128 uses each element that it loads 128 times. Three stages of loads are under way.
    grid = (triton.cdiv(M, 128) * triton.cdiv(N, 128),)
    _matmul_kernel[grid](a, b, out, M, N, K, a.stride(), b.stride(), 128, 64, num_stages=3)
    return out


def matmul_fp8(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return matmul(a, b)  # Triton compiles the kernel again for each type of argument
