"""Losses and metrics: each gives one number."""

import torch
from drills import MATRICES, MOST, cases, check_at_size, checker, each, task
from torch import rand, randn

from autograder.testing import Expected, U, blank, on_gpu

PADDING = -100


def mse(pred, target):
    loss = ((pred - target) ** 2).mean()
    return Expected(loss, (pred.numel() + 16) * U * loss)


def kl_divergence(log_q, p):
    log_p, log_q, weights = p[p > 0].log(), log_q[p > 0], p[p > 0] / len(p)
    magnitude = weights @ (log_p.abs() + log_q.abs() + 1)
    return Expected(weights @ (log_p - log_q), (p.numel() + 16) * U * magnitude)


def triplet_loss(anchor, positive, negative, margin):
    near, far = (anchor - positive).norm(dim=1), (anchor - negative).norm(dim=1)
    bound = (sum(anchor.shape) + 16) * U * (near + far + margin).mean()
    return Expected((near - far + margin).relu().mean(), bound)


def cross_entropy(logits, targets):
    """A sum's relative error is its log's absolute one, and a logit rounds at its own size."""
    (n, c), total = logits.shape, logits.logsumexp(1)
    chosen = logits.gather(1, targets[:, None])[:, 0]
    bound = U * ((n + 16) * (total.abs() + chosen.abs()).mean() + 2 * c + 256)
    return Expected((total - chosen).mean(), bound)


def perplexity(logits, targets):
    loss = cross_entropy(logits[targets != PADDING], targets[targets != PADDING])
    return Expected(loss.value.exp(), loss.value.exp() * (loss.bound + 16 * U).expm1())


def r2_score(pred, target):
    """A mean that is off by `drift` deviations moves a merged variance by twice that share."""
    n, variance = len(target), target.var(correction=0)
    drift = (n + 8) * U * target.abs().mean() / variance.sqrt()
    ratio = ((target - pred) ** 2).mean() / variance
    return Expected(1 - ratio, ratio * (2 * (n + 16) * U + 2 * drift + drift**2) + 4 * U)


check = checker(mse, kl_divergence, triplet_loss, cross_entropy, perplexity, r2_score)


def predictions(n, c):
    """A trend sets the blocks' means apart, and the errors at both ends are large."""
    target = randn(n * c) + torch.linspace(-1, 5, n * c)
    error = randn(n * c)
    error[0], error[-1] = 30, -100
    return target + error, target


def distributions(n, c):
    return randn(n, c).log_softmax(1), (2 * randn(n, c)).softmax(1)


def triplets(n, d):
    """Some rows are within the margin, and others beyond it."""
    anchor, sizes = randn(n, d), torch.linspace(0.2, 2, n)[:, None]
    return anchor, anchor + randn(n, d), anchor + sizes * randn(n, d), 0.7


def classes(n, c):
    """The best logit of the first row comes last, and that of the second row first."""
    logits, targets = 2 * randn(n, c), torch.randint(c, (n,))
    logits[0, -1], logits[1, 0] = 11, 11
    targets[0], targets[-1] = 0, c - 1
    return logits, targets


INPUTS = {
    "mse": lambda n, c: [tensor.view(n, c) for tensor in predictions(n, c)],
    "kl_divergence": distributions,
    "triplet_loss": triplets,
    "cross_entropy": classes,
    "perplexity": classes,
    "r2_score": predictions,
}


@each(INPUTS)
@cases("shapes", [[(4, 64), (4, 64), (2, 3), (11, 37)], on_gpu([(301, 701)])])
def test_values(student, drill, shapes):
    """Ordinary values"""
    for shape in shapes:
        check(student, drill, *INPUTS[drill](*shape))


@each(INPUTS, suspect="accumulate")
def test_long(student, drill):
    """Inputs that span several blocks"""
    check(student, drill, *INPUTS[drill](2, 9001))


@each(["mse", "r2_score"], suspect="precision")
def test_large_mean(student, drill):
    """Values near 9,000 that differ by little, so that sums of their squares cancel"""
    for _ in range(2):
        target = 9000 + 1.5 * randn(101)
        check(student, drill, target + randn(101), target)


@task("triplet_loss", suspect="precision")
def test_far_triplets(student):
    """Points that are close to each other, or equal, and far from the origin"""
    anchor, positive, negative, margin = triplets(5, 37)
    positive[0] = anchor[0]
    check(student, "triplet_loss", anchor + 9000, positive + 9000, negative + 9000, 3 * margin)


@task("kl_divergence", suspect="boundary")
def test_zero_probabilities(student):
    """Outcomes of probability zero, and very unlikely ones"""
    logits = randn(2, 5, 37)
    logits[1, :, ::3] = logits[0, :, ::6] = -torch.inf
    logits[:, :, 1] = -60
    logits[0, 0, 2] = -200
    check(student, "kl_divergence", logits[0].log_softmax(1), logits[1].softmax(1))


@each(["cross_entropy", "perplexity"], suspect="overflow")
def test_extreme_logits(student, drill):
    """Very large logits, very negative ones, and a target that is all but impossible"""
    logits, targets = classes(7, 37)
    logits[2] += 300
    logits[3] -= 9000
    logits[4, targets[4]] = -150
    logits[5] -= 20
    logits[5, 9] = -0.0
    check(student, drill, logits, targets)


@task("perplexity")
def test_padding(student):
    """Rows of padding do not count"""
    logits, targets = classes(11, 37)
    targets[::3] = PADDING
    check(student, "perplexity", logits, targets)


LARGEST = {
    "mse": [(blank(MOST), blank(MOST))],
    "kl_divergence": [[blank(*shape)] * 2 for shape in MATRICES],
    "triplet_loss": [[*[blank(*shape)] * 3, 0.7] for shape in MATRICES],
    "cross_entropy": [(blank(n, c), torch.full((n,), c - 1)) for n, c in MATRICES],
    "perplexity": [(blank(n, c), torch.full((n,), c - 1)) for n, c in MATRICES],
    "r2_score": [(blank(1 << 25), blank(1 << 25))],  # small blocks' means then fit one tile
}


@each(INPUTS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, LARGEST[drill])
