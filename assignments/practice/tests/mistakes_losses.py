"""The usual mistakes in losses and metrics."""

import math

import test_losses as right
import torch
from guides import ANY_SHAPE, guide
from test_losses import PADDING
from torch.nn import functional as F

LN_2 = math.log(2)
SUMMED = "The losses are summed, where their mean is asked for."


def squares(x):
    return (x**2).sum()


def kl_terms(log_q, p):
    return torch.where(p > 0, p * (p.log() - log_q), 0)


def hinge(anchor, positive, negative, margin, power=1):
    """Each row's loss, before it is clamped at 0."""
    near, far = (anchor - positive).norm(dim=1), (anchor - negative).norm(dim=1)
    return near**power - far**power + margin


def losses(logits, targets):
    """Each row's, with 0 for padding."""
    return F.cross_entropy(logits, targets, ignore_index=PADDING, reduction="none")


def mean_loss(logits, targets):
    return losses(logits, targets)[targets != PADDING].mean()


def distributions(log_q, p):
    sums = torch.cat([log_q.exp(), p]).sum(1)
    return ((sums - 1).abs() < 1e-5).all() and p.min() >= 0 and log_q[p > 0].isfinite().all()


def classes_exist(logits, targets):
    return targets.max() < logits.shape[1]


def has_a_perplexity(logits, targets):
    return classes_exist(logits, targets) and mean_loss(logits, targets) < 80


def target_varies(pred, target):
    return target.std(correction=0) > 1e-4 * target.abs().max()


MSE = {
    "The squared errors are summed, where their mean is asked for.": lambda p, t: squares(p - t),
    "The errors' magnitudes are averaged, not their squares.": lambda p, t: (p - t).abs().mean(),
    "The errors are never squared.": lambda p, t: (p - t).mean(),
    "The result is the square root of the mean squared error.": (
        lambda p, t: F.mse_loss(p, t).sqrt()
    ),
    "The sum is divided by the length of the first axis, not by the number of elements.": (
        lambda p, t: squares(p - t) / len(p)
    ),
}

KL_DIVERGENCE = {
    "The sum is never divided by N.": lambda log_q, p: kl_terms(log_q, p).sum(),
    "The sum is divided by the number of elements, and should be by the number of rows.": (
        lambda log_q, p: kl_terms(log_q, p).mean()
    ),
    "The result has the wrong sign: log(p) and log_q have changed places.": (
        lambda log_q, p: -kl_terms(log_q, p).sum() / len(p)
    ),
    "The terms lack log(p), which leaves the cross-entropy.": (
        lambda log_q, p: -(p * log_q)[p > 0].sum() / len(p)
    ),
    "p's logarithm is base 2, and should be the natural one.": (
        lambda log_q, p: (p * (p.log2() - log_q))[p > 0].sum() / len(p)
    ),
}

TRIPLET_LOSS = {
    SUMMED: lambda *args: hinge(*args).relu().sum(),
    "The distances are squared: their square roots are never taken.": (
        lambda *args: hinge(*args, power=2).relu().mean()
    ),
    "A row's loss is not clamped at 0 before the mean is taken.": lambda *args: hinge(*args).mean(),
    "positive and negative have changed places.": (
        lambda a, p, n, margin: hinge(a, n, p, margin).relu().mean()
    ),
    "The margin is left out.": lambda a, p, n, margin: hinge(a, p, n, 0).relu().mean(),
    "The margin is subtracted, not added.": (
        lambda a, p, n, margin: hinge(a, p, n, -margin).relu().mean()
    ),
}

CROSS_ENTROPY = {
    SUMMED: lambda x, t: losses(x, t).sum(),
    "The result has the wrong sign: it is the mean log-probability.": lambda x, t: -mean_loss(x, t),
    "Each loss is short by its row's maximum, which is subtracted and never added back.": (
        lambda x, t: mean_loss(x, t) - x.amax(1).mean()
    ),
    "The target's logit is never subtracted.": lambda x, t: x.logsumexp(1).mean(),
    "The losses are in bits: the logarithm is base 2, and should be the natural one.": (
        lambda x, t: mean_loss(x, t) / LN_2
    ),
    "The losses are divided by the number of classes, and should be by the number of rows.": (
        lambda x, t: losses(x, t).sum() / x.shape[1]
    ),
}

PERPLEXITY = {
    "The result is the mean loss: its exponential is never taken.": mean_loss,
    "The rows of padding count in the mean's divisor.": lambda x, t: losses(x, t).mean().exp(),
    "The result is the mean of the exponentials, not the exponential of the mean.": (
        lambda x, t: losses(x, t)[t != PADDING].exp().mean()
    ),
    "The last exponential is base 2, and should be base e.": lambda x, t: mean_loss(x, t).exp2(),
    "The mean loss has the wrong sign.": lambda x, t: (-mean_loss(x, t)).exp(),
    SUMMED: lambda x, t: losses(x, t).sum().exp(),
}

R2_SCORE = {
    "The result is the ratio itself: it is never subtracted from 1.": (
        lambda p, t: squares(t - p) / squares(t - t.mean())
    ),
    "The divisor measures the spread of pred, and should measure that of target.": (
        lambda p, t: 1 - squares(t - p) / squares(p - p.mean())
    ),
    "The target's mean is never subtracted in the divisor.": (
        lambda p, t: 1 - squares(t - p) / squares(t)
    ),
    "The ratio is upside down.": lambda p, t: 1 - squares(t - t.mean()) / squares(t - p),
    "The divisor is a mean, while the errors above it are a sum.": (
        lambda p, t: 1 - squares(t - p) / t.var(correction=0)
    ),
}

GUIDES = {
    "mse": guide(right.mse, f"{ANY_SHAPE}, {ANY_SHAPE}", MSE),
    "kl_divergence": guide(right.kl_divergence, "n _, n _", KL_DIVERGENCE, distributions),
    "triplet_loss": guide(right.triplet_loss, "n d, n d, n d", TRIPLET_LOSS),
    "cross_entropy": guide(right.cross_entropy, "n c, n", CROSS_ENTROPY, classes_exist),
    "perplexity": guide(right.perplexity, "n c, n", PERPLEXITY, has_a_perplexity),
    "r2_score": guide(right.r2_score, "n, n", R2_SCORE, target_varies),
}
