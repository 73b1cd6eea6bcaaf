"""What `make bench HW=hw3` times."""

from functools import partial

import torch

from autograder.bench import Benchmark, powers

P = 0.25
COLUMNS = (256, 512, 781, 1024, 2048, 3072, 4096, 6144, 8192, 10240, 12672)
SIDES = (256, 512, 1024, 2048, 3072, 4096, 6144, 8192)


def softmax_in_five_steps(x):
    weights = (x - x.amax(1, keepdim=True)).exp()
    return weights / weights.sum(1, keepdim=True)


def float16_squares(n):
    return torch.randn(2, n, n, dtype=torch.float16).unbind()


def fp8_squares(n):
    """Each carries a float16 copy, so that cuBLAS is not charged for converting."""
    a, b = (square.to(torch.float8_e5m2) for square in float16_squares(n))
    b = b.T  # 8-bit tensor cores want both factors contiguous along K
    a.as_float16, b.as_float16 = a.half(), b.half()
    return a, b


def is_fp8_product(result, a, b):
    """The handout's tolerance: 8-bit tensor cores lose more of a sum the longer it is."""
    a, b = a.as_float16.float(), b.as_float16.float()
    value = a @ b
    bound = 2.0**-10 * (a.abs() @ b.abs() + value.abs())
    return result.shape == value.shape and ((result - value).abs() <= bound).all()


def is_dropout(result, x, p, seed):
    """Generators differ, so only the kept values and their share can be compared."""
    kept = result != 0
    scaled = torch.allclose(result, kept * x / (1 - p), rtol=1e-4)
    return scaled and abs(kept.float().mean() - (1 - p)) < 3 / len(x) ** 0.5


squares = partial(
    Benchmark, sizes=SIDES, axis="M = N = K", flops=lambda n: 2 * n**3, tolerance=5e-3
)

BENCHMARKS = [
    Benchmark("vector_add", lambda n: (torch.randn(n), torch.randn(n)), torch.add, powers(12, 27)),
    Benchmark(
        "fused_softmax",
        lambda cols: (torch.randn(4096, cols),),
        lambda x: torch.softmax(x, dim=1),
        COLUMNS,
        axis="columns (4096 rows)",
        peers={"five operators": softmax_in_five_steps},
    ),
    squares("matmul", float16_squares, torch.matmul, baseline_name="cuBLAS"),
    squares(
        "matmul_fp8",
        fp8_squares,
        lambda a, b: a.as_float16 @ b.as_float16,
        check=is_fp8_product,
        baseline_name="cuBLAS, float16",
    ),
    Benchmark(
        "dropout_mask",
        lambda n: (torch.randn(n), torch.rand(n) >= P, P),
        # One kernel: a mask times a scale is what dropout's backward pass computes.
        lambda x, keep, p: torch.ops.aten.native_dropout_backward(x, keep, 1 / (1 - p)),
        powers(14, 26, 2),
    ),
    Benchmark(
        "dropout_seeded",
        lambda n: (torch.randn(n), P, 1234),
        lambda x, p, seed: torch.nn.functional.dropout(x, p),
        powers(14, 26, 2),
        check=is_dropout,
    ),
]
