"""What `make bench HW=hw4` times."""

from functools import partial

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from autograder.bench import Benchmark, powers

BATCH, HEADS = 4, 16


def copy_to_layout(x, stride):
    return x.new_empty_strided(x.shape, stride).copy_(x)


def torch_attention(back_end, causal):
    def attention(q, k, v):
        with sdpa_kernel(back_end):
            return scaled_dot_product_attention(q, k, v, is_causal=causal)

    return attention


def attention_benchmark(task, d, causal):
    return Benchmark(
        task,
        lambda n: [torch.randn(BATCH, HEADS, n, d, dtype=torch.float16) for _ in "qkv"],
        torch_attention(SDPBackend.FLASH_ATTENTION, causal),
        powers(10, 13),
        axis="N",
        flops=lambda n: 4 * BATCH * HEADS * n * n * d / (2 if causal else 1),
        peers={"torch, cuDNN": torch_attention(SDPBackend.CUDNN_ATTENTION, causal)},
        tolerance=5e-3,
        baseline_name="torch, flash",
        variant=f"d{d}",
    )


layouts = partial(
    Benchmark, "layouts", baseline=copy_to_layout, sizes=powers(9, 13), axis="rows = columns"
)

BENCHMARKS = [
    layouts(lambda n: (torch.randn(n, n), (n + 16, 1)), variant="padded"),
    layouts(lambda n: (torch.randn(n, n), (1, n)), variant="transposed"),
    *(attention_benchmark("attention", d, causal=False) for d in (64, 128)),
    *(attention_benchmark("attention_causal", d, causal=True) for d in (64, 128)),
]
