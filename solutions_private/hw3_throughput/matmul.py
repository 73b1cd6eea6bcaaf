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


@triton.jit
def _b_tile(b, k, col, B_BY_COLUMNS: tl.constexpr):
    return b.load([col, k]).T if B_BY_COLUMNS else b.load([k, col])


@triton.jit
def _hopper_tile(a, b, out, row, col, K, B_BY_COLUMNS: tl.constexpr):
    """One tile, moved by the copy engine. That clips at the edges, so there are no masks."""
    BLOCK_K: tl.constexpr = a.block_shape[1]
    HALF_N: tl.constexpr = out.block_shape[1]
    acc = tl.zeros((128, 2 * HALF_N), dtype=tl.float32)
    for step in tl.range(tl.cdiv(K, BLOCK_K), num_stages=4 if HALF_N == 128 else 8):
        k = step * BLOCK_K
        b_tile = _b_tile(b, k, col, B_BY_COLUMNS)
        acc = tl.dot(a.load([row, k]), b_tile, acc)
    # Storing half a tile at a time leaves shared memory for one more stage of loads.
    left, right = acc.to(tl.float16).reshape(128, 2, HALF_N).permute(0, 2, 1).split()
    out.store([row, col], left)
    out.store([row, col + HALF_N], right)


@triton.jit
def _hopper_kernel(a, b, out, narrow_b, narrow_out, M, N, K, B_BY_COLUMNS: tl.constexpr):
    """A program for each multiprocessor, which takes tiles of 128 × 256 in rounds."""
    pid, programs = tl.program_id(0), tl.num_programs(0)
    tiles = tl.cdiv(M, 128) * tl.cdiv(N, 256)
    # A last round that would leave half of the card idle is shared out in quarters of tiles.
    whole = tiles - tiles % programs if tiles % programs <= programs // 2 else tiles
    # Flattening lets the next tile's loads start while this one is stored.
    for tile in tl.range(pid, whole, programs, flatten=True):
        pid_m, pid_n = _grouped(tile, M, N, 128, 256)
        _hopper_tile(a, b, out, pid_m * 128, pid_n * 256, K, B_BY_COLUMNS)
    for quarter in range(4 * whole + pid, 4 * tiles, programs):
        pid_m, pid_n = _grouped(quarter // 4, M, N, 128, 256)
        col = pid_n * 256 + quarter % 4 * 64
        _hopper_tile(a, narrow_b, narrow_out, pid_m * 128, col, K, B_BY_COLUMNS)


@triton.jit
def _whole_tile(tile, a, b, out, extra_b, extra_out, M, N, K, B_BY_COLUMNS: tl.constexpr):
    """Sides are powers of two, so a width such as 192 takes an extra block beside the first."""
    ROWS: tl.constexpr = out.block_shape[0]
    COLS: tl.constexpr = out.block_shape[1]
    EXTRA: tl.constexpr = 0 if extra_out is None else extra_out.block_shape[1]
    pid_m, pid_n = _grouped(tile, M, N, ROWS, COLS + EXTRA)
    row, col = pid_m * ROWS, pid_n * (COLS + EXTRA)
    acc = tl.zeros((ROWS, COLS), dtype=tl.float32)
    if EXTRA:
        extra = tl.zeros((ROWS, EXTRA), dtype=tl.float32)
    tl.assume(K > 0)  # or the assembler allows for an empty loop, and waits for each product
    for k in range(0, K, a.block_shape[1]):
        a_tile, b_tile = a.load([row, k]), _b_tile(b, k, col, B_BY_COLUMNS)
        if EXTRA:
            extra_tile = _b_tile(extra_b, k, col + COLS, B_BY_COLUMNS)
        acc = tl.dot(a_tile, b_tile, acc)
        if EXTRA:
            extra = tl.dot(a_tile, extra_tile, extra)
    out.store([row, col], acc.to(tl.float16))
    if EXTRA:
        extra_out.store([row, col + COLS], extra.to(tl.float16))


@triton.jit
def _whole_tiles_kernel(
    a, b, out, extra_b, extra_out, M, N, K, tiles,
    ROUNDS: tl.constexpr, B_BY_COLUMNS: tl.constexpr,
):  # fmt: skip
    if ROUNDS:
        for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
            _whole_tile(tile, a, b, out, extra_b, extra_out, M, N, K, B_BY_COLUMNS)
    else:
        _whole_tile(tl.program_id(0), a, b, out, extra_b, extra_out, M, N, K, B_BY_COLUMNS)


def _count(M: int, N: int, rows: int, cols: int) -> int:
    return triton.cdiv(M, rows) * triton.cdiv(N, cols)


# A tile's rows, columns and bytes along K, its stages, and how many fit on a multiprocessor.
_ONE_ROUND = [
    (64, 32, 256, 4, 1),
    (64, 64, 256, 4, 1),
    (64, 128, 256, 4, 1),
    (64, 192, 128, 6, 1),
    (64, 128, 128, 4, 2),
    (128, 144, 128, 4, 1),
    (128, 192, 128, 5, 1),
    (128, 128, 128, 3, 2),
    (128, 320, 64, 7, 1),
]


def _hopper_tiling(M: int, N: int, cores: int) -> tuple[int, int, int, int, int]:
    """One tile too many for a round of the `cores` multiprocessors costs a whole further round.

    So take the smallest tile of which all run at once, and past that, whichever large one wastes
    less of its last round.
    """
    for tiling in _ONE_ROUND:
        if _count(M, N, *tiling[:2]) <= tiling[-1] * cores:
            return tiling
    rounds, rest = divmod(_count(M, N, 128, 256), cores)
    last = 2 if rest > cores // 2 else 0.75 * triton.cdiv(4 * rest, cores)
    wide = 2 * rounds + last <= 1.03 * triton.cdiv(_count(M, N, 128, 128), cores)
    return (128, 256, 128, 4, 1) if wide else (128, 128, 128, 5, 1)


def _describable(x: torch.Tensor) -> bool:
    """The copy engine needs contiguous rows that start at multiples of 16 bytes."""
    aligned = (x.data_ptr() | x.stride(0) * x.element_size()) % 16 == 0
    return aligned and x.stride(1) == 1 and x.stride(0) >= x.shape[1]


def _hopper_matmul(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> bool:
    """Whether this card and these layouts allowed it."""
    card, by_columns = torch.cuda.get_device_properties(a.device), b.stride(0) == 1
    stored_b = b.T if by_columns else b
    if card.major != 9 or not all(map(_describable, (a, stored_b, out))):
        return False
    (M, N), K, cores = out.shape, a.shape[1], card.multi_processor_count
    rows, cols, depth, stages, at_once = _hopper_tiling(M, N, cores)
    block_k, describe = depth // a.element_size(), TensorDescriptor.from_tensor

    def b_and_out(width: int, stored: int) -> tuple[TensorDescriptor, TensorDescriptor]:
        b_block = [width, block_k] if by_columns else [block_k, width]
        return describe(stored_b, b_block), describe(out, [rows, stored])

    a_blocks, tiles = describe(a, [rows, block_k]), _count(M, N, rows, cols)
    options = {"num_warps": 8 if cols >= 256 else 4, "num_stages": stages}
    if cols <= 64 and K <= 1024:  # so short that fetching descriptors would add a tenth
        strides = *a.stride(), *b.stride()
        _matmul_kernel[(tiles,)](a, b, out, M, N, K, *strides, rows, cols, block_k, **options)
    elif cols == 256:
        _hopper_kernel[(cores,)](
            a_blocks, *b_and_out(256, 128), *b_and_out(64, 32), M, N, K, by_columns, **options
        )
    else:
        width, programs = triton.next_power_of_2(cols + 1) // 2, min(tiles, at_once * cores)
        extra = b_and_out(cols - width, cols - width) if cols > width else (None, None)
        _whole_tiles_kernel[(programs,)](
            a_blocks, *b_and_out(width, width), *extra, M, N, K, tiles,
            programs < tiles, by_columns, **options,
        )  # fmt: skip
    return True


# END SOLUTION
def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b in float16, summed in float32. a is (M, K) and b is (K, N), with any strides."""
    # BEGIN SOLUTION matmul
    (M, K), N = a.shape, b.shape[1]
    out = a.new_empty((M, N), dtype=torch.float16)
    if _hopper_matmul(a, b, out):
        return out
    # Large tiles reuse each operand most, but only large products have enough of them.
    large = M * N >= 2048 * 2048
    block_m, block_n, warps = (128, 256, 8) if large else (64, 64, 4)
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
