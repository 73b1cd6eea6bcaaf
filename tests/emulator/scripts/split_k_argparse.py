#!/usr/bin/env python
"""A split-K product, with its sizes on the command line."""

import argparse
import logging
import sys

import numpy as np
import torch
import triton
import triton.language as tl

log = logging.getLogger("split_k")


@triton.jit
def split_k(
    a, b, c, m, n, k, a_rows, a_cols, b_rows, b_cols, TILE: tl.constexpr, SPLITS: tl.constexpr
):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    j = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    acc = tl.zeros((TILE, TILE), tl.float32)
    for start in range(tl.program_id(2) * TILE, k, SPLITS * TILE):
        p = start + tl.arange(0, TILE)
        left = tl.load(a + i * a_rows + p[None, :] * a_cols, (i < m) & (p[None, :] < k), 0.0)
        right = tl.load(b + p[:, None] * b_rows + j * b_cols, (p[:, None] < k) & (j < n), 0.0)
        acc += tl.dot(left, right, input_precision="ieee")
    tl.atomic_add(c + i * n + j, acc, (i < m) & (j < n))


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[20, 24, 300], metavar="N")
    parser.add_argument("--splits", type=int, default=4)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    args = parser.parse_args(argv)
    logging.basicConfig(level=logging.INFO)

    torch.cuda.set_device(args.device)
    torch.backends.cuda.matmul.allow_tf32 = False
    free, total = torch.cuda.mem_get_info()
    log.info("%s, CUDA %s", torch.cuda.get_device_name(args.device), torch.version.cuda)
    log.info("%.1f of %.1f GB free", free / 1e9, total / 1e9)
    torch.cuda.reset_peak_memory_stats()

    m, n, k = args.shape
    rng = np.random.default_rng(4)
    a = torch.as_tensor(rng.normal(size=(m, k)), dtype=torch.float32, device=args.device)
    b = torch.from_numpy(rng.normal(size=(n, k))).float().to(args.device).T
    c = torch.zeros(m, n, device=args.device)
    grid = (triton.cdiv(m, 16), triton.cdiv(n, 16), args.splits)
    split_k[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), TILE=16, SPLITS=args.splits)
    torch.cuda.synchronize(args.device)

    log.info("peak %.2f MB", torch.cuda.max_memory_allocated() / 1e6)
    result = c.cpu().numpy()
    np.testing.assert_allclose(result, (a @ b).cpu().numpy(), atol=1e-3)
    print(f"trace {np.trace(result):.4f}  largest {result.max():.4f}")
    del a, b, c
    torch.cuda.empty_cache()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
