"""Each task's usual mistakes. When a wrong result equals one of them, its sentence is shown.

A mistake is the task's formula with one step changed, and its keyword names that step.
"""

import math
from functools import partial

import reference
import torch
from reference import hidden

from autograder.testing import Guide


def each(formula, changes):
    return {words: partial(formula, **change) for words, change in changes.items()}


def forward_only(function):
    """From a function of the arguments and the result's gradient, to one of the arguments."""
    return lambda *args: function(*args, torch.zeros_like(args[0]))[0]


def both_passes(task, answer, axes, forward, backward, allowed):
    """`axes` ends with the gradient's. A wrong forward pass fails before the backward one runs."""
    mistakes = {words: forward_only(mistake) for words, mistake in forward.items()}
    return {
        task: Guide(forward_only(answer), axes.rpartition(",")[0], mistakes, allowed),
        f"{task}.backward": Guide(answer, axes, backward, allowed),
    }


# LayerNorm


def layer_norm(
    x, weight, bias, eps, dy, *,
    variance=lambda centred, mean: centred.square().mean(1, keepdim=True),
    spread=lambda variance, eps: (variance + eps).sqrt(),
    shift=1,
    g=lambda dy, weight: dy * weight,
    row_mean=lambda terms: terms.mean(1, keepdim=True),
    paths=(1, 1),
    outer=lambda rstd: rstd,
    dw_factor=lambda x, x_hat, y: x_hat,
    over_rows=lambda terms: terms.sum(0),
):  # fmt: skip
    mean = x.mean(1, keepdim=True)
    rstd = 1 / spread(variance(x - mean, mean), eps)
    x_hat, g = (x - mean) * rstd, g(dy, weight)
    y = x_hat * weight + shift * bias
    dx = outer(rstd) * (g - paths[0] * row_mean(g) - paths[1] * x_hat * row_mean(g * x_hat))
    return y, dx, over_rows(dy * dw_factor(x, x_hat, y)), over_rows(dy)


def padded_variance(centred, mean):
    n = centred.shape[1]
    padding = (1 << (n - 1).bit_length()) - n
    return (centred.square().sum(1, keepdim=True) + padding * mean**2) / n


NORM_FORWARD = {
    "The variance is divided by N - 1, and should be by N.": {
        "variance": lambda centred, mean: centred.var(1, keepdim=True)
    },
    "The lanes past the row's end count in the variance: they load 0, but 0 - mean is not 0.": {
        "variance": padded_variance
    },
    "eps is added after the square root, and belongs under it.": {
        "spread": lambda variance, eps: variance.sqrt() + eps
    },
    "eps is left out, or is a constant and not the argument.": {
        "spread": lambda variance, eps: (variance + 1e-5).sqrt()
    },
    "The rows are divided by their variance, and should be by its square root.": {
        "spread": lambda variance, eps: variance + eps
    },
    "The bias is never added.": {"shift": 0},
}

NORM_BACKWARD = {
    "dx is r · g alone, but each x also moves its row's mean and variance.": {"paths": (0, 0)},
    "dx lacks the term mean(g), which comes through the row's mean.": {"paths": (0, 1)},
    "dx lacks the term x̂ · mean(g · x̂), which comes through the variance.": {"paths": (1, 0)},
    "dx is made from dy, and should be from g = dy · w.": {"g": lambda dy, weight: dy},
    "In dx, the two means are sums: they are never divided by N.": {
        "row_mean": lambda terms: terms.sum(1, keepdim=True)
    },
    "dx is never multiplied by r.": {"outer": lambda rstd: 1},
    "dw sums dy · x, and should sum dy · x̂.": {"dw_factor": lambda x, x_hat, y: x},
    "dw sums dy · y, but y has the weight and the bias in it already.": {
        "dw_factor": lambda x, x_hat, y: y
    },
    "dw is a mean over the rows, and should be their sum.": {
        "over_rows": lambda terms: terms.mean(0)
    },
    "dw holds the last row's part alone: each row overwrites the sum.": {
        "over_rows": lambda terms: terms[-1]
    },
}


def norm_allowed(x, *others):
    return min(x.shape) >= 2 and x.is_contiguous()


# RoPE


def rope(turn, tables=lambda table: table):
    def rotate(q, k, cos, sin):
        return tuple(torch.cat(turn(*x.chunk(2, -1), tables(cos), tables(sin)), -1) for x in (q, k))

    return rotate


def turned(a, b, cos, sin):
    return a * cos - b * sin, b * cos + a * sin


def neighbours(q, k, cos, sin):
    pairs = (turned(x[..., ::2], x[..., 1::2], cos, sin) for x in (q, k))
    return tuple(torch.stack(pair, -1).flatten(-2) for pair in pairs)


ROPE = {
    "The pairs turn the wrong way: the two signs of sin have changed places.": rope(
        lambda a, b, cos, sin: turned(a, b, cos, -sin)
    ),
    "cos and sin have changed places.": rope(lambda a, b, cos, sin: turned(a, b, sin, cos)),
    "The second half is made from the first half's new values, and needs its old ones.": rope(
        lambda a, b, cos, sin: (a * cos - b * sin, b * cos + (a * cos - b * sin) * sin)
    ),
    "Every position uses the tables' first row.": rope(turned, lambda table: table[:1]),
    "Neighbours are paired, but element j belongs with element j + d / 2.": neighbours,
    "q is rotated, but k is left as it was.": lambda q, k, *tables: (
        rope(turned)(q, k, *tables)[0],
        k,
    ),
    "Each pair is turned twice. Do two programs, or two runs of autotuning, share it?": rope(
        lambda a, b, cos, sin: turned(*turned(a, b, cos, sin), cos, sin)
    ),
}


def rope_allowed(q, k, cos, sin):
    return q.shape[2] >= 2 and cos.is_contiguous()


# Cross-entropy


def cross_entropy(
    logits, targets, ignore_index, scale, *,
    loss=lambda x, chosen, scale: x.logsumexp(1) - chosen,
    gradient=lambda p, one, scale: scale * (p - one),
    ignored=lambda x, p, scale: 0,
):  # fmt: skip
    one, counts = (
        (torch.arange(logits.shape[1]) == targets[:, None]).double(),
        targets != ignore_index,
    )
    p, losses = logits.softmax(1), counts * loss(logits, (logits * one).sum(1), scale)
    return losses, torch.where(counts[:, None], gradient(p, one, scale), ignored(logits, p, scale))


CROSS_ENTROPY = {
    "The loss has the wrong sign.": {"loss": lambda x, chosen, scale: chosen - x.logsumexp(1)},
    "The loss lacks the row's maximum, which was taken off before the sum.": {
        "loss": lambda x, chosen, scale: x.logsumexp(1) - x.amax(1) - chosen
    },
    "The loss is multiplied by scale, which is for the gradient alone.": {
        "loss": lambda x, chosen, scale: scale * (x.logsumexp(1) - chosen)
    },
    "The target's logit is read after its gradient has replaced it.": {
        "loss": lambda x, chosen, scale: (
            x.logsumexp(1) - scale * ((chosen - x.logsumexp(1)).exp() - 1)
        )
    },
    "The gradient is the softmax alone: the target's element lacks its - 1.": {
        "gradient": lambda p, one, scale: scale * p
    },
    "The gradient has the wrong sign.": {"gradient": lambda p, one, scale: scale * (one - p)},
    "The gradient is never multiplied by scale.": {"gradient": lambda p, one, scale: p - one},
    "scale multiplies the softmax, but not the 1 that is taken off at the target.": {
        "gradient": lambda p, one, scale: scale * p - one
    },
    "An ignored row keeps its logits, and zeros should replace them.": {
        "ignored": lambda x, p, scale: x
    },
    "An ignored row gets its softmax as a gradient, and should get zeros.": {
        "ignored": lambda x, p, scale: scale * p
    },
}


def loss_allowed(logits, targets, ignore_index, scale):
    is_word = (targets >= 0) & (targets < logits.shape[1])
    return min(logits.shape) >= 2 and bool((is_word | (targets == ignore_index)).all())


# Attention


def attention(
    q, k, v, causal, do, *,
    exponent=lambda d: d**-0.5,
    mask=hidden,
    again=lambda s, masked: masked.softmax(-1),
    delta=lambda p, dp, out, do: (p * dp).sum(-1, keepdim=True),
    weigh=lambda p: p,
    scales=(-0.5, -0.5),
    flip=(torch.adjoint, torch.adjoint),
):  # fmt: skip
    d = q.shape[-1]
    s = q @ k.mT * exponent(d)
    masked = mask(s) if causal else s
    out, p, dp = masked.softmax(-1) @ v, again(s, masked), do @ v.mT
    ds = weigh(p) * (dp - delta(p, dp, out, do))
    return out, ds @ k * d ** scales[0], flip[0](ds) @ q * d ** scales[1], flip[1](p) @ do


ATTENTION_FORWARD = {
    "The scores are not scaled: they are never divided by √d.": {"exponent": lambda d: 1},
    "The scores are divided by d, or by √d twice, and should be by √d once.": {
        "exponent": lambda d: 1 / d
    },
    "The exponents are ln 2 times the right ones, as when exp2 lacks its factor log2(e).": {
        "exponent": lambda d: math.log(2) / d**0.5
    },
}

ATTENTION_BACKWARD = {
    "dS lacks Δ: it should be P · (dP - Δ).": {"delta": lambda p, dp, out, do: 0},
    "Δ is added in dS, and should be taken off.": {
        "delta": lambda p, dp, out, do: -(out * do).sum(-1, keepdim=True)
    },
    "Δ is taken by key, and belongs to the query. Which axis of your tile has the queries?": {
        "delta": lambda p, dp, out, do: (out * do).sum(-1)[..., None, :]
    },
    "dS lacks its factor P.": {"weigh": lambda p: (p > 0).double()},
    "dq is never divided by √d.": {"scales": (0, -0.5)},
    "dk is never divided by √d.": {"scales": (-0.5, 0)},
    "dq is divided by √d twice. Was k, or dS, scaled already?": {"scales": (-1, -0.5)},
    "dk is divided by √d twice. Was q, or dS, scaled already?": {"scales": (-0.5, -1)},
    "dk is made from dS, and needs its transpose.": {"flip": (torch.clone, torch.adjoint)},
    "dv is made from P, and needs its transpose.": {"flip": (torch.adjoint, torch.clone)},
    "P is made again from the row's maximum alone. The saved L needs the log of the sum too.": {
        "again": lambda s, masked: (masked - masked.amax(-1, keepdim=True)).exp(),
        "delta": lambda p, dp, out, do: (out * do).sum(-1, keepdim=True),
    },
}

CAUSAL_FORWARD = {
    "The keys after a query weigh as much as if there were no causal mask.": {"mask": torch.clone},
    "The causal mask is off by one: each query also sees the key after its own.": {
        "mask": partial(hidden, ahead=1)
    },
    "The causal mask is reversed: each query sees the keys from its own onwards.": {
        "mask": lambda s: hidden(s.mT).mT
    },
}


def remasked(mask):
    """The backward pass masks otherwise than the forward pass, whose L and Δ it uses."""
    return {
        "again": lambda s, masked: (mask(s) - masked.logsumexp(-1, keepdim=True)).exp(),
        "delta": lambda p, dp, out, do: (out * do).sum(-1, keepdim=True),
    }


CAUSAL_BACKWARD = {
    "The backward pass has no causal mask, though the forward pass has.": remasked(torch.clone),
    "The backward pass's mask is off by one: it hides each query's own key.": remasked(
        partial(hidden, ahead=-1)
    ),
    "The backward pass's mask is reversed. Which axis of your tile has the queries?": remasked(
        lambda s: hidden(s.mT).mT
    ),
}


def attention_guides(task, forward, backward):
    return both_passes(
        task,
        reference.attention,
        "batch heads n _, batch heads n _, batch heads n _, _, batch heads n _",
        each(attention, ATTENTION_FORWARD | forward),
        each(attention, ATTENTION_BACKWARD | backward),
        lambda q, *others: q.shape[2] >= 2 and q.shape[3] in (64, 128),
    )


GUIDES = {
    **both_passes(
        "layer_norm",
        reference.layer_norm,
        "rows columns, columns, columns, _, rows columns",
        each(layer_norm, NORM_FORWARD),
        each(layer_norm, NORM_BACKWARD),
        norm_allowed,
    ),
    "rope": Guide(reference.rope, "batch heads n _, batch kv n _, n _, n _", ROPE, rope_allowed),
    "fused_cross_entropy": Guide(
        reference.cross_entropy,
        "rows words, rows, _, _",
        each(cross_entropy, CROSS_ENTROPY),
        loss_allowed,
    ),
    **attention_guides("flash_backward", {}, {}),
    **attention_guides("flash_backward_causal", CAUSAL_FORWARD, CAUSAL_BACKWARD),
}
