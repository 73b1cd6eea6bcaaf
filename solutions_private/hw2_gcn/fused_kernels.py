"""Fused kernels: several operators in one launch, with nothing stored between them.

Only matmul_relu is required. Add whatever kernels you need; matmul_kernel.py is your model.
Run the tests with: make test HW=hw2 TASK=matmul_relu
"""

import torch
import triton
import triton.language as tl
from matmul_kernel import tile_position
from triton.tools.tensor_descriptor import TensorDescriptor


# BEGIN SOLUTION matmul_relu
@triton.jit
def _product_tile(a_ptr, b_ptr, rows, cols, M, N, K, BLOCK_K: tl.constexpr):
    """These rows and columns of a @ b, in float32, and zero outside the matrix."""
    ks = tl.arange(0, BLOCK_K)
    a_ptrs = a_ptr + rows[:, None] * K + ks[None, :]
    b_ptrs = b_ptr + ks[:, None] * N + cols[None, :]
    acc = tl.zeros((rows.shape[0], cols.shape[0]), dtype=tl.float32)
    for remaining in range(K, 0, -BLOCK_K):
        a = tl.load(a_ptrs, mask=(rows[:, None] < M) & (ks[None, :] < remaining), other=0.0)
        b = tl.load(b_ptrs, mask=(ks[:, None] < remaining) & (cols[None, :] < N), other=0.0)
        acc = tl.dot(a, b, acc)
        a_ptrs += BLOCK_K
        b_ptrs += BLOCK_K * N
    return acc


@triton.jit
def _matmul_relu_kernel(
    a_ptr, b_ptr, out_ptr, M, N, K,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    pid_m, pid_n = tile_position(tl.program_id(0), M, N, BLOCK_M, BLOCK_N)
    rows = pid_m * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = pid_n * BLOCK_N + tl.arange(0, BLOCK_N)
    acc = _product_tile(a_ptr, b_ptr, rows, cols, M, N, K, BLOCK_K)
    # The ReLU comes after the whole sum, while the tile is still in registers.
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(out_ptr + rows[:, None] * N + cols[None, :], tl.maximum(acc, 0.0), mask=mask)


@triton.jit
def _hopper_tile(a, b, out, row, col, K):
    """One tile, moved by the copy engine. That clips at the edges, so there are no masks."""
    HALF_N: tl.constexpr = out.block_shape[1]
    acc = tl.zeros((128, 2 * HALF_N), dtype=tl.float32)
    for step in tl.range(tl.cdiv(K, 64), num_stages=4 if HALF_N == 128 else 8):
        acc = tl.dot(a.load([row, step * 64]), b.load([step * 64, col]), acc)
    # Storing half a tile at a time leaves shared memory for one more stage of loads.
    halves = tl.maximum(acc, 0.0).to(tl.float16).reshape(128, 2, HALF_N)
    left, right = halves.permute(0, 2, 1).split()
    out.store([row, col], left)
    out.store([row, col + HALF_N], right)


@triton.jit
def _hopper_kernel(a, b, out, narrow_b, narrow_out, M, N, K):
    """For float16 on an H100: a program for each multiprocessor takes tiles of 128 × 256."""
    pid, programs = tl.program_id(0), tl.num_programs(0)
    tiles = tl.cdiv(M, 128) * tl.cdiv(N, 256)
    # A last round that would leave half of the card idle is shared out in quarters of tiles.
    whole = tiles - tiles % programs if tiles % programs <= programs // 2 else tiles
    # Flattening lets the next tile's loads start while this one is stored.
    for tile in tl.range(pid, whole, programs, flatten=True):
        pid_m, pid_n = tile_position(tile, M, N, 128, 256)
        _hopper_tile(a, b, out, pid_m * 128, pid_n * 256, K)
    for quarter in range(4 * whole + pid, 4 * tiles, programs):
        pid_m, pid_n = tile_position(quarter // 4, M, N, 128, 256)
        _hopper_tile(a, narrow_b, narrow_out, pid_m * 128, pid_n * 256 + quarter % 4 * 64, K)


def _hopper_launch(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, programs: int) -> None:
    blocks = [(a, [128, 64]), (b, [64, 256]), (out, [128, 128]), (b, [64, 64]), (out, [128, 32])]
    descriptors = [TensorDescriptor.from_tensor(*pair) for pair in blocks]
    _hopper_kernel[(programs,)](*descriptors, *out.shape, len(b), num_warps=8, num_stages=4)


# END SOLUTION
def matmul_relu(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """max(a @ b, 0) in one launch, for a of shape (M, K) and b of shape (K, N).

    Both are float16 or both float32, and so is the result. Accumulate in float32; TF32 is allowed.
    """
    # BEGIN SOLUTION matmul_relu
    (M, K), N = a.shape, b.shape[1]
    out = a.new_empty((M, N))
    card = torch.cuda.get_device_properties(a.device)
    aligned = a.dtype == torch.float16 and K % 8 == 0 and N % 8 == 0  # rows of whole 16 bytes
    if card.major == 9 and aligned and M * N >= 2048 * 2048:
        _hopper_launch(a, b, out, card.multi_processor_count)
        return out
    block_m = block_n = 128 if min(M, N) >= 128 else 64
    warps = 4
    if card.major == 9 and a.dtype == torch.float32 and K % 16 == N % 16 == 0 and M >= 512:
        # Its product for four warps wants b by columns in TF32, and copies it an element at a
        # time. With two warps, Triton uses the A100's product, which reads b as it lies.
        block_m, block_n, warps = 64, 128 if M * N > 1024 * 1024 else 64, 2
    grid = (triton.cdiv(M, block_m) * triton.cdiv(N, block_n),)
    _matmul_relu_kernel[grid](
        a, b, out, M, N, K, block_m, block_n, BLOCK_K=128 // a.element_size(), num_warps=warps
    )
    return out
    # END SOLUTION


# BEGIN SOLUTION relu_max_pool
@triton.jit
def _first_max(values, rows):
    """Each column's largest value in a tile, and the lowest of the rows that hold it."""
    largest = tl.max(values, axis=0)
    return largest, tl.min(tl.where(values == largest[None, :], rows, 2**31 - 1), axis=0)


@triton.jit
def _relu_max_kernel(
    x_ptr, values_ptr, rows_ptr, N, C, BLOCK_N: tl.constexpr, BLOCK_C: tl.constexpr
):
    """Each program finds the winners among its part of the rows."""
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    part = tl.program_id(1)
    lanes = tl.arange(0, BLOCK_N)
    # Starting from 0 in the first rows is the whole ReLU: a column with nothing positive keeps it.
    best = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.float32)
    best_start = tl.zeros((BLOCK_N, BLOCK_C), dtype=tl.int32)
    for start in range(part * BLOCK_N, N, tl.num_programs(1) * BLOCK_N):
        rows = start + lanes
        mask = (rows[:, None] < N) & (cols[None, :] < C)
        x = tl.load(x_ptr + rows[:, None] * C + cols[None, :], mask=mask, other=0.0)
        better = x > best
        best = tl.where(better, x, best)
        best_start = tl.where(better, start, best_start)
    values, winners = _first_max(best, best_start + lanes[:, None])
    tl.store(values_ptr + part * C + cols, values, mask=cols < C)
    tl.store(rows_ptr + part * C + cols, winners, mask=cols < C)


@triton.jit
def _merge_kernel(
    part_values_ptr, part_rows_ptr, values_ptr, rows_ptr, P, C,
    BLOCK_P: tl.constexpr, BLOCK_C: tl.constexpr,
):  # fmt: skip
    cols = tl.program_id(0) * BLOCK_C + tl.arange(0, BLOCK_C)
    # Lanes past the last part read it again, which cannot change a maximum.
    offsets = tl.minimum(tl.arange(0, BLOCK_P), P - 1)[:, None] * C + cols[None, :]
    part_values = tl.load(part_values_ptr + offsets, mask=cols[None, :] < C, other=0.0)
    part_rows = tl.load(part_rows_ptr + offsets, mask=cols[None, :] < C, other=0)
    values, winners = _first_max(part_values, part_rows)
    tl.store(values_ptr + cols, values, mask=cols < C)
    tl.store(rows_ptr + cols, winners, mask=cols < C)


def _merge(part_values: torch.Tensor, part_rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each column's winner, from the winners of P parts of its rows."""
    P, C = part_values.shape
    values, rows = part_values.new_empty(C), part_values.new_empty(C, dtype=torch.int64)
    _merge_kernel[(triton.cdiv(C, 8),)](
        part_values, part_rows, values, rows, P, C, BLOCK_P=triton.next_power_of_2(P), BLOCK_C=8
    )
    return values, rows


# END SOLUTION
def relu_max_pool(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Optional. The column maxima of max(x, 0) and their first rows, with no N × C buffer.

    x has shape (N, C). Both results have shape (C,): values in float32, rows in int64.
    """
    # BEGIN SOLUTION relu_max_pool
    N, C = x.shape
    col_blocks = triton.cdiv(C, 512)
    programs = 4 * torch.cuda.get_device_properties(x.device).multi_processor_count
    parts = max(1, min(programs // col_blocks, N // 16))
    values, rows = x.new_empty((parts, C)), x.new_empty((parts, C), dtype=torch.int32)
    _relu_max_kernel[(col_blocks, parts)](x, values, rows, N, C, BLOCK_N=8, BLOCK_C=512)
    return _merge(values, rows)
    # END SOLUTION


# BEGIN SOLUTION gcn_layer
@triton.jit
def _gcn_layer_kernel(a_ptr, h_ptr, w_ptr, out_ptr, N, F, G, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK, BLOCK), dtype=tl.float32)
    for start in range(0, F, BLOCK):
        features = start + tl.arange(0, BLOCK)
        # A tile of a @ h is used as soon as it is made. The price is that each column of
        # programs makes it again, which is little while G is only a tile or two.
        gathered = _product_tile(a_ptr, h_ptr, rows, features, N, F, N, 32)
        w_mask = (features[:, None] < F) & (cols[None, :] < G)
        w = tl.load(w_ptr + features[:, None] * G + cols[None, :], mask=w_mask, other=0.0)
        acc = tl.dot(gathered, w, acc)
    mask = (rows[:, None] < N) & (cols[None, :] < G)
    tl.store(out_ptr + rows[:, None] * G + cols[None, :], tl.maximum(acc, 0.0), mask=mask)


# END SOLUTION
def gcn_layer(a: torch.Tensor, h: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    """Optional. max(a @ h @ w, 0) in one launch, for float32 shapes (N, N), (N, F) and (F, G)."""
    # BEGIN SOLUTION gcn_layer
    (N, F), G = h.shape, w.shape[1]
    out = a.new_empty((N, G))
    _gcn_layer_kernel[(triton.cdiv(N, 64), triton.cdiv(G, 64))](a, h, w, out, N, F, G, BLOCK=64)
    return out
    # END SOLUTION


# BEGIN SOLUTION matmul_max_pool
@triton.jit
def _matmul_max_kernel(a_ptr, b_ptr, values_ptr, rows_ptr, M, N, K, BLOCK: tl.constexpr):
    part = tl.program_id(0)
    rows = part * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = _product_tile(a_ptr, b_ptr, rows, cols, M, N, K, 32)
    # Rows past the end hold zeros, which would beat a column of negative products.
    values, winners = _first_max(tl.where(rows[:, None] < M, acc, float("-inf")), rows[:, None])
    tl.store(values_ptr + part * N + cols, values, mask=cols < N)
    tl.store(rows_ptr + part * N + cols, winners, mask=cols < N)


# END SOLUTION
def matmul_max_pool(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Optional. The column maxima of a @ b and their first rows, with no M × N buffer.

    a is (M, K) and b is (K, N), in float32. Use at most two launches: partial maxima in the
    product's kernel, then a small one. Both results have shape (N,): float32 and int64.
    """
    # BEGIN SOLUTION matmul_max_pool
    (M, K), N = a.shape, b.shape[1]
    parts = triton.cdiv(M, 128)
    values, rows = a.new_empty((parts, N)), a.new_empty((parts, N), dtype=torch.int32)
    _matmul_max_kernel[(parts, triton.cdiv(N, 128))](a, b, values, rows, M, N, K, BLOCK=128)
    return _merge(values, rows)
    # END SOLUTION


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="matmul_relu")
