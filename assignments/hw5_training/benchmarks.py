"""What `make bench HW=hw5` times."""

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from autograder.bench import Benchmark, powers

ROWS, BATCH, HEADS = 8192, 4, 16


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, dtype=dtype)


def layer_norm(x, weight, bias, eps):
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


def rope_inputs(n):
    q, k, _ = normal(BATCH, n, 3, HEADS, 128).permute(2, 0, 3, 1, 4)
    angles = torch.randn(n, 64)
    return q, k, angles.cos(), angles.sin()


def rope_(q, k, cos, sin):
    for x in (q, k):
        a, b = x.chunk(2, -1)
        x.copy_(torch.cat([a * cos - b * sin, b * cos + a * sin], -1))


def loss_inputs(vocabulary):
    return normal(ROWS // 2, vocabulary), torch.randint(vocabulary, (ROWS // 2,)), -100, 0.5


def cross_entropy(logits, targets, ignore_index, scale):
    """The gradient is made but left where it is, which spares torch a copy."""
    logits = logits.detach().requires_grad_()
    losses = functional.cross_entropy(logits, targets, ignore_index=ignore_index, reduction="none")
    torch.autograd.grad(losses, logits, torch.full_like(losses, scale))
    return losses.detach()


def torch_attention(back_end):
    def attention(q, k, v, causal):
        with sdpa_kernel(back_end):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    return attention


def attention_benchmark(task, d, causal):
    def inputs(n):
        q, k, v, do = (normal(BATCH, HEADS, n, d, dtype=torch.float16) for _ in range(4))
        return q, k, v, causal, do

    return Benchmark(
        task,
        inputs,
        torch_attention(SDPBackend.FLASH_ATTENTION),
        powers(10, 13),
        axis="N",
        # Two products forward, and the five that a backward pass cannot do without.
        flops=lambda n: 14 * BATCH * HEADS * n * n * d / (2 if causal else 1),
        peers={"torch, cuDNN": torch_attention(SDPBackend.CUDNN_ATTENTION)},
        tolerance=1e-2,
        baseline_name="torch, flash",
        variant=f"d{d}",
        backward=(0, 1, 2),
    )


BENCHMARKS = [
    Benchmark(
        "layer_norm",
        lambda n: (normal(ROWS, n), normal(n), normal(n), 1e-5, normal(ROWS, n)),
        layer_norm,
        powers(9, 13),
        axis="N",
        tolerance=2e-2,
        backward=(0, 1, 2),
    ),
    Benchmark("rope", rope_inputs, rope_, powers(9, 13), axis="N", tolerance=2e-2),
    Benchmark(
        "fused_cross_entropy",
        loss_inputs,
        cross_entropy,
        (8192, 32000, 50257, 128256),
        axis="vocabulary",
        tolerance=2e-2,
    ),
    *(attention_benchmark("flash_backward", d, causal=False) for d in (64, 128)),
    *(attention_benchmark("flash_backward_causal", d, causal=True) for d in (64, 128)),
]
