"""The hidden tests of hw5: hard cases, all inside what the handout allows."""

import pytest
import reference
import torch
from reference import (
    attention_inputs,
    both,
    check_attention,
    check_cross_entropy,
    check_layer_norm,
    check_rope,
    layer_norm_inputs,
    stored_as,
)
from torch import bfloat16, float32, randint, randn

from autograder.testing import Expected, on_gpu

task, cases = pytest.mark.task, pytest.mark.parametrize


def among_nans(x, step=1):
    """x's values at an odd offset, with gaps after each row, and `step` apart within one."""
    room = torch.full((*x.shape[:-1], step * x.shape[-1] + 5), torch.nan, dtype=x.dtype)
    return room[..., 3:-2:step].copy_(x)


def shifted(x):
    """Contiguous, but not aligned."""
    return among_nans(x.flatten()).view(x.shape)


# LayerNorm


@task("layer_norm", weight=2)
@cases("m, n", [(2, 2), (3, 8192), (5, 4097), on_gpu(1 << 18, 3), on_gpu(1111, 8191)])
def test_norm_sizes(student, m, n):
    """The smallest matrix, and the widest rows"""
    check_layer_norm(student, layer_norm_inputs(m, n))


@task("layer_norm", weight=2, suspect="precision")
def test_norm_hard_rows(student):
    """Rows with a large mean, a tiny spread or none, and weights of 0"""
    x, weight, bias, _, dy = layer_norm_inputs(12, 100)
    x[:4] += torch.tensor([[3000], [-5000], [7000], [-9000]])
    x[4:8] *= torch.tensor([[1e-3], [1e-4], [0], [500]])
    x[8], weight[::7] = 3, 0
    check_layer_norm(student, *((x, weight, bias, eps, dy) for eps in (1e-6, 1.0)))


@task("layer_norm", weight=2, suspect="precision")
@cases("m, n", [(523, 100), on_gpu(20011, 100)])
def test_norm_every_row(student, m, n):
    """Whole numbers that cancel, so that every row counts and bfloat16 partial sums show"""
    x, weight, bias, eps, _ = layer_norm_inputs(m, n, bfloat16)
    half = randint(100, 256, (m // 2, n))
    dy = torch.cat([half, randint(1, 9, (1, n)), -half[torch.randperm(len(half))]]).to(bfloat16)
    args = x[:1].repeat(m, 1), weight, bias, eps, dy

    def exact_db(*args):
        *others, db = reference.layer_norm(*args)
        return *others, Expected(db.value, 0, bfloat16, "db")

    reference.differentiate(student.LayerNorm.apply, [args], exact_db)


@task("layer_norm", weight=2, suspect="strides")
def test_norm_layouts(student):
    """A gradient that is transposed, broadcast or spread out, and inputs that are not aligned"""
    *inputs, eps, dy = layer_norm_inputs(21, 100)
    for layout in (dy.T.contiguous().T, dy[:1].expand_as(dy), dy[:, :1].expand_as(dy)):
        check_layer_norm(student, (*inputs, eps, layout))
    check_layer_norm(student, (*map(shifted, inputs), eps, among_nans(dy, 2)))


# RoPE


@task("rope", weight=2)
@cases(
    "batch, heads, kv_heads, n, d",
    [(1, 1, 1, 2, 4), (1, 64, 1, 2, 6), (3, 2, 5, 3, 256), (1, 1, 1, 131, 254)],
)
def test_rope_sizes(student, batch, heads, kv_heads, n, d):
    """The narrowest and widest heads, and more heads in either tensor"""
    check_rope(student, 1000 * randn(batch, heads, n, d), randn(batch, kv_heads, n, d))


@task("rope", weight=2, suspect="strides")
@cases("dtype", [float32, bfloat16])
def test_rope_layouts(student, dtype):
    """Gaps between the elements, and axes in any order"""
    q, k = randn(2, 3, 11, 20).to(dtype), randn(2, 2, 11, 20).to(dtype)
    check_rope(student, among_nans(q, 2), stored_as(k, [3, 2, 0, 1]))
    check_rope(student, stored_as(q, [1, 3, 0, 2]), among_nans(k))


# Cross-entropy


@task("fused_cross_entropy", weight=2)
@cases("m, v", [(2, 2), (131, 3), (2, 1 << 17), on_gpu(1 << 17, 5)])
def test_loss_sizes(student, m, v):
    """The smallest and largest vocabularies, with the first and last words as targets"""
    targets = randint(v, (m,))
    targets[0], targets[-1] = 0, v - 1
    check_cross_entropy(student, 2 * randn(m, v), targets, scale=2.0**16)


@task("fused_cross_entropy", weight=2, suspect="overflow")
def test_loss_extremes(student):
    """Huge logits, falling ones, and one word that outweighs the rest, at each tile's edge"""
    v, spikes = 32771, [0, 1023, 1024, 16383, 32768, 32770]
    logits = randn(9, v)
    logits[range(6), spikes] = 30
    logits[6] += 9990
    logits[7] -= 9990
    logits[8] += torch.linspace(300, -300, v)
    check_cross_entropy(student, logits, torch.tensor([0, 1024, 1024, 5, 32768, 32769, 1, 2, 3]))


@task("fused_cross_entropy", weight=2, suspect="ignored")
def test_loss_any_ignore_index(student):
    """Long rows that are ignored, for any ignore_index, even all of them"""
    v = 20001
    for ignore_index, other in [(v - 1, 0), (1 << 30, 1), (1, 0), (-1, -1)]:
        targets = torch.tensor([other, ignore_index])
        check_cross_entropy(student, among_nans(randn(2, v)), targets, ignore_index, 0.5)


@task("fused_cross_entropy", weight=2, suspect="precision")
def test_loss_bfloat16(student):
    """Long rows of bfloat16, and a gradient too small for float16"""
    logits = (randn(2, 70001) / 4 + torch.tensor([[0], [50]])).to(bfloat16)
    check_cross_entropy(student, logits, randint(70001, (2,)), scale=2.0**-20)


# Attention


@both(weight=2)
@cases("shape", [(3, 2, 2, 64), (1, 1, 127, 128), (1, 1, 257, 64), on_gpu((1, 2, 2049, 128))])
def test_attention_lengths(student, causal, shape):
    """Lengths on each side of a tile's edge"""
    check_attention(student, attention_inputs(shape, causal))


@both(weight=2, suspect="overflow")
def test_attention_extreme_scores(student, causal):
    """Scores that are all very negative, or rise so far that a masked weight would overflow"""
    n = 139
    q, k, v, _, do = attention_inputs((1, 3, n, 64), causal)
    q, k = q / 8, k / 8
    q[..., 5] = 31
    k[..., 5] = torch.stack([-29 + torch.rand(n), *(torch.linspace(a, -a, n) for a in (-29, 29))])
    check_attention(student, (q, k, v, causal, do))


@task("flash_backward", weight=2, suspect="precision")
def test_attention_cancelling(student):
    """Equal scores and large terms that cancel, so that a running sum in float16 shows"""
    terms = torch.tensor([8, 2**-9, 2**-9, -8]).repeat_interleave(64)
    signs = torch.tensor([1, -1]).repeat(128)
    q, k, v, do = (torch.zeros(1, 1, 256, 64, dtype=torch.float16) for _ in range(4))
    v[..., 0], do[..., 0] = signs, 1  # so dS is ±1 / 256, by the key
    v[..., 1], k[..., 2], q[..., 3], do[..., 4] = terms, signs * terms, terms, terms

    def nearly(*args):
        exact = reference.attention(*args)
        return tuple(Expected(e.value, e.value.abs() / 10 + 2**-20, e.dtype, e.name) for e in exact)

    check_attention(student, (q, k, v, False, do), reference=nearly)


@both(weight=2, suspect="strides")
def test_attention_own_strides(student, causal):
    """Each tensor in a layout of its own: transposed, padded, shared by heads, and not aligned"""
    q, k, v, _, do = attention_inputs((2, 2, 37, 64), causal)
    first = stored_as(q, [1, 0, 3, 2]), k[:, :1].expand_as(k), among_nans(v), causal
    second = shifted(q), stored_as(k, [0, 1, 3, 2]), shifted(v), causal
    check_attention(student, (*first, stored_as(do, [3, 2, 0, 1])), (*second, among_nans(do)))
