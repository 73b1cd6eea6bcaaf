"""Each task's usual mistakes. When a wrong result equals one of them, its sentence is shown."""

import math
from functools import partial

import reference
import torch

from autograder.testing import Expected, Guide

QKV = ", ".join(["batch heads n d"] * 3)


def head_sizes(q, k, v):
    return q.shape[2] >= 2 and q.shape[3] in (64, 128)


def contiguous(q, k, v):
    return q.shape[2] >= 2 and q.shape[3] == 64 and all(x.is_contiguous() for x in (q, k, v))


def scores(q, k):
    return q @ k.mT / q.shape[-1] ** 0.5


def hide(s, ahead=0):
    """No weight for the keys that are more than `ahead` past their query."""
    return s + torch.full(s.shape[-2:], -torch.inf).triu(ahead + 1)


def lowered(s):
    return s - s.amax(-1, keepdim=True)


def formula(mask):
    """The mistakes that full and causal attention share."""

    def scaled_by(factor):
        return lambda q, k, v: mask(scores(q, k) * factor(q.shape[-1])).softmax(-1) @ v

    return {
        "The scores are not scaled: they are never divided by √d.": scaled_by(math.sqrt),
        "The scores are divided by d, or by √d twice, and should be by √d once.": (
            scaled_by(lambda d: d**-0.5)
        ),
        "The exponents are ln 2 times the right ones, as when exp2 lacks its factor log2(e).": (
            scaled_by(lambda d: math.log(2))
        ),
        "The exponents are log2(e) times too large: that factor belongs once, and with exp2.": (
            scaled_by(lambda d: 1 / math.log(2))
        ),
        "The weighted sum is never divided by the sum of the weights.": (
            lambda q, k, v: lowered(mask(scores(q, k))).exp() @ v
        ),
    }


LAYOUTS = {
    "The elements keep their order in memory: one side's strides are used for both, or ignored.": (
        lambda x, stride: x.as_strided(x.shape, stride)
    ),
    "The result is x's transpose: on one side, the two strides have changed places.": (
        lambda x, stride: x.T
    ),
    "x is read as if it were row-major, which its strides say it is not.": (
        lambda x, stride: x.as_strided(x.shape, (x.shape[1], 1))
    ),
    "The result is written as if it were row-major, which its strides say it is not.": (
        lambda x, stride: x.contiguous().as_strided(x.shape, stride)
    ),
}

ATTENTION = formula(lambda s: s) | {
    "The scores are multiplied by √d, and should be divided by it.": (
        lambda q, k, v: (scores(q, k) * q.shape[-1]).softmax(-1) @ v
    ),
    "The weights sum to 1 over the queries, where they should over the keys.": (
        lambda q, k, v: scores(q, k).softmax(-2) @ v
    ),
    "q and k have changed places: the scores are transposed.": (
        lambda q, k, v: scores(k, q).softmax(-1) @ v
    ),
    "Each query sees only the keys up to its own, but this task has no causal mask.": (
        lambda q, k, v: hide(scores(q, k)).softmax(-1) @ v
    ),
    "Every head uses the keys and values of the first batch's first head.": (
        lambda q, k, v: scores(q, k[:1, :1]).softmax(-1) @ v[:1, :1]
    ),
}

CAUSAL = formula(hide) | {
    "The keys after a query weigh as much as if there were no causal mask.": (
        lambda q, k, v: scores(q, k).softmax(-1) @ v
    ),
    "The causal mask is reversed: each query sees the keys from its own onwards.": (
        lambda q, k, v: hide(scores(k, q)).mT.softmax(-1) @ v
    ),
    "The causal mask is off by one: no query sees the key at its own position.": (
        lambda q, k, v: hide(scores(q, k), -1).softmax(-1) @ v
    ),
    "The causal mask is off by one: each query also sees the key after its own.": (
        lambda q, k, v: hide(scores(q, k), 1).softmax(-1) @ v
    ),
    "The keys after a query are left out of the weighted sum, but still count in its divisor.": (
        lambda q, k, v: scores(q, k).softmax(-1).tril() @ v
    ),
}

GUIDES = {
    "layouts": Guide(
        lambda x, stride: Expected(x),
        "rows columns, _",
        LAYOUTS,
        lambda x, stride: min(x.shape) >= 2,
    ),
    "attention": Guide(reference.attention, QKV, ATTENTION, head_sizes),
    "attention_causal": Guide(partial(reference.attention, causal=True), QKV, CAUSAL, head_sizes),
    "attention_cute": Guide(reference.attention, QKV, ATTENTION, contiguous),
}
