"""What `make bench HW=practice` times. Speed earns no points in the drills."""

from dataclasses import replace

import torch
from torch import rand, randint, randn
from torch.nn import functional as F

from autograder.bench import Benchmark, powers

ELEMENTS = powers(18, 27, 3)
WIDTH = 4096
ROWS = powers(6, 15, 3)


def flat(task, inputs, baseline, **options):
    return Benchmark(task, inputs, baseline, ELEMENTS, **options)


def by_rows(task, inputs, baseline, **options):
    return Benchmark(task, inputs, baseline, ROWS, f"rows of {WIDTH}", **options)


def vectors(count, *parameters):
    return lambda n: (*(randn(n) for _ in range(count)), *parameters)


def matrices(count, *parameters):
    return lambda n: (*(randn(n, WIDTH) for _ in range(count)), *parameters)


ACTIVATIONS = [
    flat("leaky_relu", vectors(1, 0.01), F.leaky_relu),
    flat("relu_squared", vectors(1), lambda x: x.relu().square()),
    flat("silu", vectors(1), F.silu),
    flat("scaled_tanh", vectors(1, 0.7), lambda x, alpha: (alpha * x).tanh()),
    flat("elu", vectors(1, 1.0), F.elu),
    flat("selu", vectors(1), F.selu),
    flat("elish", vectors(1), lambda x: F.elu(x) * x.sigmoid()),
    flat("gelu_erf", vectors(1), F.gelu),
    flat("gelu_tanh", vectors(1), lambda x: F.gelu(x, approximate="tanh")),
    flat("mish", vectors(1), F.mish),
]


def gate(x, function):
    a, b = x.chunk(2, -1)
    return a * function(b)


GATES = [
    by_rows("glu", matrices(1), F.glu),
    by_rows(
        "glu_backward",
        lambda n: (randn(n, WIDTH), randn(n, WIDTH // 2)),
        lambda x, dy: torch.ops.aten.glu_backward(dy, x, -1),
    ),
    by_rows("geglu", matrices(1), lambda x: gate(x, F.gelu)),
    by_rows("swiglu", matrices(1), lambda x: gate(x, F.silu)),
    by_rows("smooth_swiglu", matrices(1), lambda x: F.silu(gate(x, F.silu))),
]


def classes(n):
    return randn(n, WIDTH), randint(WIDTH, (n,))


def r2_score(pred, target):
    return 1 - F.mse_loss(pred, target) / target.var(correction=0)


LOSSES = [
    flat("mse", vectors(2), F.mse_loss),
    by_rows(
        "kl_divergence",
        lambda n: (randn(n, WIDTH).log_softmax(1), randn(n, WIDTH).softmax(1)),
        lambda log_q, p: F.kl_div(log_q, p, reduction="batchmean"),
    ),
    by_rows("triplet_loss", matrices(3, 1.0), F.triplet_margin_loss),
    by_rows("cross_entropy", classes, F.cross_entropy),
    by_rows("perplexity", classes, lambda *args: F.cross_entropy(*args).exp()),
    flat("r2_score", vectors(2), r2_score),
]


def noising(n):
    return *matrices(2)(n), rand(1000), randint(1000, (n,))


def diffusion_noise(x, noise, alpha_bar, t):
    a = alpha_bar[t, None]
    return a.sqrt() * x + (1 - a).sqrt() * noise


def position_encoding(positions, d):
    angles = positions[:, None] / 10_000 ** (torch.arange(0, d, 2, device=positions.device) / d)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


def optimiser_state(n):
    return randn(n), randn(n), randn(n), rand(n), 10, 1e-3, 0.9, 0.999, 1e-8


def adam_step(param, grad, m, v, step, lr, beta1, beta2, eps):
    m, v = grad.lerp(m, beta1), grad.square().lerp(v, beta2)
    root = (v / (1 - beta2**step)).sqrt() + eps
    return param.addcdiv(m, root, value=-lr / (1 - beta1**step)), m, v


def batch(n):
    return randn(n, WIDTH), randn(WIDTH), randn(WIDTH), 1e-5


def batch_norm(x, gamma, beta, eps):
    return torch.native_batch_norm(x, gamma, beta, None, None, True, 0.0, eps)


def batch_and_gradient(n):
    x, gamma, _, _ = args = batch(n)
    return randn(n, WIDTH), x, gamma, *batch_norm(*args)[1:]


def batch_norm_backward(dy, x, gamma, mean, rstd):
    backward = torch.ops.aten.native_batch_norm_backward
    return backward(dy, x, gamma, None, None, mean, rstd, True, 1e-5, [True, True, True])


def layers(n):
    return randn(n, n), randn(n, n), randn(n, n).relu(), randn(n, n), randn(n, n)


def mlp_backward(dy, x, h, w1, w2):
    dz = torch.where(h > 0, dy @ w2.T, 0)
    return dz @ w1.T, x.T @ dz, dz.sum(0), h.T @ dy, dy.sum(0)


TRAINING = [
    by_rows("diffusion_noise", noising, diffusion_noise),
    by_rows("position_encoding", lambda n: (randint(512, (n,)), WIDTH), position_encoding),
    Benchmark("adam_step", optimiser_state, adam_step, powers(16, 25, 3)),
    by_rows("batch_norm", batch, batch_norm),
    by_rows("batch_norm_backward", batch_and_gradient, batch_norm_backward),
    Benchmark("mlp_backward", layers, mlp_backward, powers(8, 11), "side", lambda n: 8 * n**3),
]


def blocks(n):
    """The largest magnitude in each is 1, so that no rounding of a scale can change a code."""
    return F.pad(2 * rand(n // 64, 63) - 1, (1, 0), value=1)


def levels():
    """Their values do not change the time."""
    return torch.linspace(-1, 1, 16)


def packed_blocks(n):
    return randint(256, (n // 64, 32), dtype=torch.uint8), rand(n // 64)


def pack(codes):
    codes = codes.byte()
    return codes[:, ::2] | codes[:, 1::2] << 4


def unpack(packed):
    return torch.stack([packed & 15, packed >> 4], 2).flatten(1).int()


def int4_quantise(x):
    scales = x.abs().amax(1) / 8
    return pack((x / scales[:, None]).round().clamp(max=7) + 8), scales


def nf4_quantise(x, levels):
    scales, midpoints = x.abs().amax(1), (levels[:-1] + levels[1:]) / 2
    return pack(torch.bucketize(x / scales[:, None], midpoints, out_int32=True)), scales


QUANTISATION = [
    flat(
        "affine_quantise",
        vectors(1, 1 / 32, 128),
        lambda x, scale, zero_point: ((x / scale).round() + zero_point).clamp(0, 255).byte(),
    ),
    flat(
        "affine_dequantise",
        lambda n: (randint(256, (n,), dtype=torch.uint8), 1 / 32, 128),
        lambda q, scale, zero_point: (q.float() - zero_point) * scale,
    ),
    flat("int4_quantise", lambda n: (blocks(n),), int4_quantise),
    flat(
        "int4_dequantise",
        packed_blocks,
        lambda packed, scales: (unpack(packed) - 8) * scales[:, None],
    ),
    flat("nf4_quantise", lambda n: (blocks(n), levels()), nf4_quantise),
    flat(
        "nf4_dequantise",
        lambda n: (*packed_blocks(n), levels()),
        lambda packed, scales, levels: levels[unpack(packed)] * scales[:, None],
    ),
]


def sparse(m):
    """A square matrix with 64 entries in each row, one in each 64th of its columns."""
    columns = randint(m // 64, (m, 64)) + torch.arange(64) * (m // 64)
    return 64 * torch.arange(m + 1).int(), columns.flatten().int(), randn(64 * m), randn(m)


@torch.compiler.disable  # it takes no sparse tensors
def spmv(starts, columns, values, x):
    size = (len(starts) - 1, len(x))
    return torch.sparse_csr_tensor(starts, columns, values, size, check_invariants=False) @ x


def clusters(n):
    """Whole coordinates, so that no rounding decides a label."""
    return (4 * randn(n, 32)).round(), (4 * randn(64, 32)).round()


def kmeans_step(points, centroids):
    labels = (centroids.square().sum(1) - 2 * points @ centroids.T).argmin(1)
    sums = torch.zeros_like(centroids).index_add(0, labels, points)
    counts = torch.zeros_like(sums[:, :1]).index_add(0, labels, torch.ones_like(points[:, :1]))
    return labels, torch.where(counts > 0, sums / counts, centroids)


LINEAR_ALGEBRA = [
    flat("multiply", vectors(2), torch.mul),
    flat("dot", lambda n: (rand(n), rand(n)), torch.dot),
    by_rows("matvec", lambda n: (randn(n, WIDTH), randn(WIDTH)), torch.mv),
    Benchmark("spmv", sparse, spmv, powers(10, 19, 3), "rows of 64 entries"),
    Benchmark(
        "batched_matmul",
        lambda n: (randn(16, n, n), randn(16, n, n)),
        torch.bmm,
        powers(7, 10),
        "side (16 products)",
        lambda n: 32 * n**3,
    ),
    Benchmark("kmeans_step", clusters, kmeans_step, powers(11, 20, 3), "points (64 clusters)"),
    Benchmark(
        "inverse",
        lambda n: (randn(n, 32, 32) + 16 * torch.eye(32),),
        lambda a: torch.linalg.inv_ex(a).inverse,
        powers(5, 14, 3),
        "matrices of 32 × 32",
    ),
]


def gaussian_blur(image, sigma, radius):
    offsets = torch.arange(-radius, radius + 1, device=image.device)
    weights = (-((offsets / sigma) ** 2) / 2).softmax(0)
    padded = F.pad(image[None], (radius,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, weights.view(1, 1, 1, -1)), weights.view(1, 1, -1, 1))[0]


IMAGES = [
    Benchmark(
        "max_pool_2x2",
        lambda n: (randn(32, n, n),),
        lambda x: F.max_pool2d(x, 2, ceil_mode=True),
        powers(8, 11),
        "side (32 channels)",
    ),
    # On a GPU, torch's convolutions use TF32 by default.
    Benchmark(
        "gaussian_blur",
        lambda n: (randn(n, n), 2.0, 4),
        gaussian_blur,
        powers(10, 13),
        "side",
        tolerance=1e-2,
    ),
    Benchmark(
        "conv_transpose",
        lambda n: (randn(8, 16, n, n), randn(16, 16, 4, 4), 2, 1),
        lambda x, weight, stride, padding: F.conv_transpose2d(x, weight, None, stride, padding),
        powers(5, 8),
        "side (8 images of 16 channels)",
        tolerance=1e-2,
    ),
]

BENCHMARKS = [*ACTIVATIONS, *GATES, *LOSSES, *TRAINING, *QUANTISATION, *LINEAR_ALGEBRA, *IMAGES]

CUDA = [
    *(
        replace(twin, task=f"{twin.task}_cuda")
        for twin in BENCHMARKS
        if twin.task in ("multiply", "dot", "batched_matmul", "gaussian_blur")
    ),
    by_rows("softmax_cuda", matrices(1), lambda x: x.softmax(1)),
    flat(
        "histogram_cuda",
        lambda n: (randint(256, (n,), dtype=torch.int32), 256),
        lambda values, bins: torch.histc(values, bins, 0, bins),
    ),
]
BENCHMARKS += CUDA
