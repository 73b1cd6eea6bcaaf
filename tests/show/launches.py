"""A GPU script for the page's tests: one launch for each thing that the page must draw."""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_rows(x_ptr, out_ptr, M, N, stride_m, stride_n, B: tl.constexpr):
    # </script><img src=x><b id=injected>bold</b><!--
    rows = tl.program_id(0) * B + tl.arange(0, B)
    total = tl.zeros((B,), tl.float32)
    for start in range(0, N, B):
        cols = start + tl.arange(0, B)
        inside = (rows[:, None] < M) & (cols[None, :] < N)
        x = tl.load(x_ptr + rows[:, None] * stride_m + cols[None, :] * stride_n, inside, 0.0)
        total += tl.sum(x, 1)
    tl.store(out_ptr + rows, total, mask=rows < M)


@triton.jit
def copy(x_ptr, out_ptr, n, shift, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B) + shift
    tl.store(out_ptr + i, tl.load(x_ptr + i, mask=(i >= 0) & (i < n), other=0), mask=i >= 0)


def numbered(*shape):
    return torch.arange(torch.Size(shape).numel(), device="cuda").float().view(shape)


def blank(*shape):
    return torch.empty(shape, device="cuda")


padded = numbered(8, 16)[1:7, 2:12]
for x in (numbered(6, 10), numbered(10, 6).T, padded, numbered(10).expand(6, 10)):
    sum_rows[(2,)](x, blank(6), 6, 10, *x.stride(), B=4)  # launches 1 to 4
copy[(2,)](numbered(2, 3, 2, 4), blank(2, 3, 2, 4), 48, 0, B=16)  # 5: leaves a third out
copy[(1,)](numbered(4, 8), blank(4, 8), 8, -2, B=8)  # 6: starts left of the first column
halves = numbered(2, 16)
copy[(1,)](halves[0], halves[1], 16, 0, B=16)  # 7: two views of one storage
copy[(16,)](numbered(1024, 1024), blank(1024, 1024), 1 << 20, 0, B=1 << 16)  # 8
for _ in range(40):
    copy[(1,)](numbered(16), blank(16), 16, 0, B=16)
copy[(2,)](numbered(20), blank(20), 20, 0, B=16)  # 49: the store has no mask at the end
