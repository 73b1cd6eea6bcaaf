"""Pieces of a training loop."""

import math

import torch
from drills import MATRICES, MOST, SIDE, cases, check_at_size, checker, each, task
from torch import rand, randn

from autograder.testing import Expected, U, blank, on_gpu


def diffusion_noise(x, noise, alpha_bar, t):
    a = alpha_bar[t, None]
    signal, noise = a.sqrt() * x, (1 - a).sqrt() * noise
    return Expected(signal + noise, 16 * U * (signal.abs() + noise.abs()))


def position_encoding(positions, d):
    """An exponent's absolute error is the angle's relative one, and a sine passes that on."""
    cols = torch.arange(d, dtype=torch.float64)
    exponent = math.log(10_000) * (cols - cols % 2) / d
    angle = positions[:, None] * (-exponent).exp()
    value = torch.where(cols % 2 == 0, angle.sin(), angle.cos())
    return Expected(value, U * (16 * (1 + exponent) * angle + 32))


def adam_step(param, grad, m, v, step, lr, beta1, beta2, eps):
    """A beta is rounded to float32, which 1 - beta and 1 - beta^step then magnify."""
    new_m, m_bound = beta1 * m + (1 - beta1) * grad, 8 * U * (m.abs() + grad.abs())
    new_v, v_bound = beta2 * v + (1 - beta2) * grad**2, 8 * U * (v + grad**2)
    rate = lr / (1 - beta1**step) / ((new_v / (1 - beta2**step)).sqrt() + eps)
    share = 16 * U * (2 + 1 / (1 - beta1) + 1 / (1 - beta2))
    bound = 4 * U * param.abs() + rate * (m_bound + share * new_m.abs())
    return (
        Expected(param - rate * new_m, bound, name="new_param"),
        Expected(new_m, m_bound, name="new_m"),
        Expected(new_v, v_bound, name="new_v"),
    )


def batch_norm(x, gamma, beta, eps):
    """A mean that is off by `drift` moves a running variance by up to 2 * drift deviations."""
    mean, var, summing = x.mean(0), x.var(0, correction=0), (len(x) + 16) * U
    drift, rstd = summing * x.abs().mean(0), (var + eps).rsqrt()
    share = summing + (2 * drift * var.sqrt() + drift**2) * rstd**2
    scaled = (x - mean) * rstd * gamma
    bound = (drift + 8 * U * x.abs()) * rstd * gamma.abs() + share * scaled.abs()
    return (
        Expected(scaled + beta, bound + 8 * U * beta.abs(), name="y"),
        Expected(mean, drift, name="mean"),
        Expected(rstd, share * rstd, name="rstd"),
    )


def batch_norm_backward(dy, x, gamma, mean, rstd):
    n, x_hat, reach = len(x), (x - mean) * rstd, (x.abs() + mean.abs()) * rstd
    dbeta, dgamma = dy.sum(0), (dy * x_hat).sum(0)
    dbeta_bound, dgamma_bound = ((n + 32) * U * (dy.abs() * size).sum(0) for size in (1, reach))
    dx = gamma * rstd * (dy - (dbeta + x_hat * dgamma) / n)
    bound = gamma.abs() * rstd * (16 * U * dy.abs() + (dbeta_bound + reach * dgamma_bound) / n)
    return (
        Expected(dx, bound, name="dx"),
        Expected(dgamma, dgamma_bound, name="dgamma"),
        Expected(dbeta, dbeta_bound, name="dbeta"),
    )


def mlp_backward(dy, x, h, w1, w2):
    """The same sums on magnitudes give the bounds. None is more than two products deep."""

    def gradients(dy, x, w1, w2):
        dz = (dy @ w2.T) * (h > 0)
        return dz @ w1.T, x.T @ dz, dz.sum(0), h.T @ dy, dy.sum(0)

    share = (max(h.shape) + dy.shape[1] + 64) * U
    values, sizes = gradients(dy, x, w1, w2), gradients(dy.abs(), x.abs(), w1.abs(), w2.abs())
    parts = zip(values, sizes, ["dx", "dw1", "db1", "dw2", "db2"], strict=True)
    return tuple(Expected(value, share * size, name=name) for value, size, name in parts)


check = checker(
    diffusion_noise, position_encoding, adam_step, batch_norm, batch_norm_backward, mlp_backward
)


def noising(n, d):
    return randn(n, d), randn(n, d), rand(50), torch.randint(50, (n,))


def optimiser_state(*shape):
    return randn(shape), randn(shape), randn(shape), rand(shape), 7, 0.1, 0.8, 0.95, 1e-3


def batch(n, c):
    return randn(n, c) * (0.5 + rand(c)) + randn(c), randn(c), randn(c), 1e-3


def batch_and_gradient(n, c):
    x, gamma, _, eps = batch(n, c)
    return randn(n, c) + 1, x, gamma, x.mean(0), (x.var(0, correction=0) + eps).rsqrt()


def layers(n, c):
    """About half of h is exactly zero, of either sign."""
    x, w1, w2 = randn(n, c), randn(c, c + 2), randn(c + 2, c - 2)
    z = x @ w1 + randn(c + 2)
    return randn(n, c - 2), x, torch.where(z > 0, z, 0 * randn(z.shape)), w1, w2


# The maker of the inputs, and the sizes to try.
INPUTS = {
    "diffusion_noise": (noising, [(4, 64), (4, 64), (11, 3), (3, 2500)]),
    "position_encoding": (
        lambda n, d: (torch.randint(100, (n,)), d),
        [(16, 64), (16, 64), (70, 6), (3, 301)],
    ),
    "adam_step": (optimiser_state, [(4, 64), (4, 64), (3,), (3, 1501)]),
    "batch_norm": (batch, [(8, 32), (8, 32), (301, 3), (1301, 3), (5, 131)]),
    "batch_norm_backward": (batch_and_gradient, [(8, 32), (8, 32), (301, 3), (5, 131)]),
    "mlp_backward": (layers, [(9, 5), (9, 5), (131, 7), (5, 69)]),
}


@each(INPUTS)
@cases("large", [None, on_gpu([(1001, 515)])])
def test_values(student, drill, large):
    """Ordinary values, in tall shapes and wide ones"""
    make, sizes = INPUTS[drill]
    for size in large or sizes:
        check(student, drill, *make(*size))


@task("diffusion_noise", suspect="boundary")
def test_ends_of_the_schedule(student):
    """Time steps with no noise, and with nothing else"""
    alpha_bar, t = torch.tensor([1, 0.9999, 0.5, 1e-6, 0]), torch.tensor([4, 0, 3, 1, 0, 4])
    check(student, "diffusion_noise", randn(6, 37), randn(6, 37), alpha_bar, t)


@task("position_encoding", suspect="precision")
def test_late_positions(student):
    """Positions up to 10,000, where a small error in a frequency is a large one in the angle"""
    check(student, "position_encoding", torch.tensor([0, 2049, 4099, 9999, 10_000]), 70)


@task("adam_step")
def test_tiny_gradients(student):
    """Gradients that are zero or as small as eps, on the first step and a late one"""
    grad, zeros = randn(301) * 10 ** (-10 * rand(301)), torch.zeros(301)
    grad[::7] = 0
    for step, m, v in [(1, zeros, zeros), (2000, grad / 2, grad**2)]:
        args = 0.01 * randn(301), grad, m.clone(), v.clone(), step, 0.01, 0.9, 0.999, 1e-8
        check(student, "adam_step", *args)


@task("batch_norm", suspect="precision")
def test_large_mean(student):
    """Columns near 5,000 whose variance is about 1, and columns that are constant"""
    x = 5000 + randn(37, 11)
    x[:, 0], x[:, 1] = 0, 3
    check(student, "batch_norm", x, randn(11), randn(11), 1e-5)


LARGEST = {
    "diffusion_noise": [
        (blank(n, d), blank(n, d), blank(1000), torch.full((n,), 999)) for n, d in MATRICES
    ],
    "position_encoding": [(blank(n, dtype=torch.int64), d) for n, d in MATRICES],
    "adam_step": [(*[blank(MOST)] * 4, 7, 0.1, 0.8, 0.95, 1e-3)],
    "batch_norm": [(blank(n, c), blank(c), blank(c), 1e-3) for n, c in MATRICES],
    "batch_norm_backward": [(*[blank(n, c)] * 2, *[blank(c)] * 3) for n, c in MATRICES],
    "mlp_backward": [(*[blank(SIDE, 8192)] * 3, *[blank(8192, 8192)] * 2)],
}


@each(INPUTS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, LARGEST[drill])
