"""What `make bench HW=hw2` times. Add sizes or peers here if your report needs them."""

from functools import partial

import torch

from autograder.bench import Benchmark, own, powers

custom_matmul = own("matmul_kernel", "custom_matmul")
triton_relu = own("relu_kernel", "_relu_triton_forward")
triton_max_pool = own("max_pool_kernel", "_max_pool_triton_forward")

# Change these freely: the graded shapes, from assignment.toml, are always timed too.
POOLED = [
    (32768, 512),
    (4096, 4096),
    (10000, 3001),
    (1024, 32768),
    (16384, 4096),
    (32768, 8192),
    (32768, 32768),
]
SMALLER = [(1024, 256), (4096, 4096), (16384, 4096), (32768, 8192)]
# With a short K, storing the result costs as much as computing it: that is where fusion pays.
THIN = [(32768, 256, 256), (32768, 1024, 128)]
SQUARES = [(n, n, n) for n in (512, 1024, 2048, 3072, 4096, 6144, 8192)]


def matrix(rows, cols):
    return (torch.randn(rows, cols),)


def pooling_gradient(rows, cols):
    return torch.randint(rows, (cols,)), torch.randn(cols), torch.Size((rows, cols))


def factors(m, n, k, dtype=torch.float32):
    return torch.randn(m, k, dtype=dtype), torch.randn(k, n, dtype=dtype)


def whole_factors(m, n, k):
    """No rounding, so every right kernel picks the same rows."""
    return [(2 * factor).round() for factor in factors(m, n, k)]


def layer(n):
    return torch.rand(n, n) / n, torch.randn(n, 64), torch.randn(64, 64)


def product_flops(m, n, k):
    return 2 * m * n * k


def max_pool(x):
    return torch.max(x, dim=0)


def max_pool_backward(indices, grad, shape):
    return grad.new_zeros(shape).scatter_(0, indices[None], grad[None])


products = partial(Benchmark, axis="M × N × K", flops=product_flops, tolerance=5e-3)

BENCHMARKS = [
    Benchmark("relu_forward", lambda n: (torch.randn(n),), torch.relu),
    Benchmark(
        "relu_backward",
        lambda n: (torch.randn(n), torch.randn(n)),
        lambda x, grad: torch.ops.aten.threshold_backward(grad, x, 0),  # what autograd runs
    ),
    Benchmark("max_pool_forward", matrix, max_pool, POOLED, axis="N × C", tolerance=0),
    Benchmark("max_pool_backward", pooling_gradient, max_pool_backward, SMALLER, axis="N × C"),
    products(
        "custom_matmul",
        factors,
        torch.matmul,
        [(n, n, n) for n in powers(8, 12)],
        function=custom_matmul,
    ),
    *(
        products(
            "matmul_relu",
            partial(factors, dtype=dtype),
            lambda a, b: (a @ b).relu(),
            sizes,
            peers={"Triton, unfused": lambda a, b: triton_relu(custom_matmul(a, b))},
            baseline_name="torch, unfused",
            variant=variant,
        )
        for variant, dtype, sizes in [
            ("float16", torch.float16, THIN + SQUARES),
            ("float32", torch.float32, THIN + SQUARES[:-2]),
        ]
    ),
    Benchmark(
        "relu_max_pool",
        matrix,
        lambda x: max_pool(x.relu()),
        SMALLER,
        axis="N × C",
        peers={"Triton, unfused": lambda x: triton_max_pool(triton_relu(x))},
        baseline_name="torch, unfused",
    ),
    products(
        "gcn_layer",
        layer,
        lambda a, h, w: (a @ h @ w).relu(),
        powers(8, 14, 2),
        axis="N (F = G = 64)",
        flops=lambda n: 2 * n * 64 * (n + 64),
        peers={
            "Triton, unfused": lambda a, h, w: triton_relu(custom_matmul(custom_matmul(a, h), w))
        },
        baseline_name="torch, unfused",
        tolerance=1e-2,
    ),
    products(
        "matmul_max_pool",
        whole_factors,
        lambda a, b: max_pool(a @ b),
        [(4096, 64, 64), *THIN, (4096, 4096, 512)],
        peers={"Triton, unfused": lambda a, b: triton_max_pool(custom_matmul(a, b))},
        baseline_name="torch, unfused",
    ),
]
