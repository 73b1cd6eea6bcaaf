"""Matrix products on the tensor cores, in float16 and in 8-bit floats.

Run the tests with: make test HW=hw3 TASK=matmul (or matmul_speed, matmul_fp8)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _matmul_kernel(
    a_ptr, b_ptr, out_ptr, M, N, K, stride_am, stride_ak, stride_bk, stride_bn,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """Each program computes one tile of the result. Take the tiles in groups of rows."""
    # BEGIN SOLUTION matmul
    pid_m, pid_n = _grouped(tl.program_id(0), M, N, BLOCK_M, BLOCK_N)
    rows = pid_m * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = pid_n * BLOCK_N + tl.arange(0, BLOCK_N)
    ks = tl.arange(0, BLOCK_K)
    a_ptrs = a_ptr + rows[:, None] * stride_am + ks[None, :] * stride_ak
    b_ptrs = b_ptr + ks[:, None] * stride_bk + cols[None, :] * stride_bn
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for done in range(0, K, BLOCK_K):
        a = tl.load(a_ptrs, mask=(rows[:, None] < M) & (ks[None, :] < K - done), other=0.0)
        b = tl.load(b_ptrs, mask=(ks[:, None] < K - done) & (cols[None, :] < N), other=0.0)
        acc = tl.dot(a, b, acc)
        a_ptrs += BLOCK_K * stride_ak
        b_ptrs += BLOCK_K * stride_bk
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(out_ptr + rows[:, None] * N + cols[None, :], acc.to(tl.float16), mask=inside)
    # END SOLUTION


# BEGIN SOLUTION matmul
@triton.jit
def _grouped(tile, M, N, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    """Number the tiles down groups of eight rows, so that neighbours share operands in L2."""
    group, place = tile // (8 * tl.cdiv(N, BLOCK_N)), tile % (8 * tl.cdiv(N, BLOCK_N))
    height = tl.minimum(8, tl.cdiv(M, BLOCK_M) - 8 * group)
    return 8 * group + place % height, place // height


# END SOLUTION
def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b in float16, summed in float32. a is (M, K) and b is (K, N), with any strides."""
    # BEGIN SOLUTION matmul
    (M, K), N = a.shape, b.shape[1]
    out = a.new_empty((M, N), dtype=torch.float16)
    # Large tiles reuse each operand most, but only large products have enough of them.
    block_m, block_n, warps = (128, 256, 8) if M * N >= 2048 * 2048 else (64, 64, 4)
    grid = (triton.cdiv(M, block_m) * triton.cdiv(N, block_n),)
    _matmul_kernel[grid](
        a, b, out, M, N, K, *a.stride(), *b.stride(),
        BLOCK_M=block_m, BLOCK_N=block_n, BLOCK_K=128 // a.element_size(),
        num_warps=warps, num_stages=3,
    )  # fmt: skip
    return out
    # END SOLUTION


def matmul_fp8(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The same product for float8_e5m2 inputs. The result is float16."""
    # BEGIN SOLUTION matmul_fp8
    return matmul(a, b)  # Triton compiles the kernel again for each type of argument
    # END SOLUTION
