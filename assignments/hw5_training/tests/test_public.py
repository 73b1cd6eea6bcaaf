"""The public tests of hw5, apart from its speed tasks."""

import pytest
import reference
import torch
from reference import (
    attention_inputs,
    both,
    both_attention_passes,
    both_norm_passes,
    check_attention,
    check_cross_entropy,
    check_layer_norm,
    check_rope,
    layer_norm_inputs,
    stored_as,
)
from torch import bfloat16, float16, randint, randn

from autograder.testing import assert_matches, blank, on_gpu, probe, spot_check

task, cases = pytest.mark.task, pytest.mark.parametrize


# LayerNorm


@task("layer_norm", weight=2)
@cases("m, n", [(8, 64), (5, 100)])
def test_norm_forward(student, m, n):
    """The forward pass alone"""
    *args, dy = layer_norm_inputs(m, n)
    assert_matches(student.LayerNorm.apply(*args), reference.layer_norm(*args, dy)[0])


@task("layer_norm", weight=2)
def test_norm_backward(student):
    """All three gradients"""
    check_layer_norm(student, layer_norm_inputs(8, 64))


@task("layer_norm", suspect="state")
def test_norm_twice(student):
    """Two forward passes, and then their backward passes"""
    check_layer_norm(student, layer_norm_inputs(8, 64), layer_norm_inputs(8, 64))


@task("layer_norm", weight=2, suspect="padding")
@cases("m, n", [(5, 100), (37, 1000)])
def test_norm_ragged(student, m, n):
    """A width that is not a power of two, and a large eps"""
    check_layer_norm(student, layer_norm_inputs(m, n, eps=0.1))


@task("layer_norm", weight=2, suspect="accumulate")
@cases("m, n", [(300, 100), on_gpu(9001, 1000)])
def test_norm_many_rows(student, m, n):
    """Enough rows for many programs to share dw and db"""
    check_layer_norm(student, layer_norm_inputs(m, n))


@task("layer_norm", weight=2, suspect="precision")
@cases("m, n", [(70, 100), on_gpu(3001, 5000)])
def test_norm_bfloat16(student, m, n):
    """bfloat16, with the arithmetic in float32"""
    check_layer_norm(student, layer_norm_inputs(m, n, bfloat16))


@task("layer_norm", suspect="strides")
def test_norm_expanded(student):
    """The gradient of y.sum(), which is one number with strides of 0"""
    *args, dy = layer_norm_inputs(5, 100)
    check_layer_norm(student, (*args, torch.ones(()).expand_as(dy)))


@task("layer_norm", suspect="saved")
def test_norm_saved(student):
    """At most 16 bytes are saved for each row"""
    x, weight = blank(1024, 1024, dtype=bfloat16), blank(1024, dtype=bfloat16)
    saved = probe(both_norm_passes(student), x, weight, weight, 1e-5, x).saved_bytes / len(x)
    assert saved <= 16, f"The forward pass keeps {saved:,.0f} new bytes for each row."
    check_layer_norm(student, layer_norm_inputs(8, 64))


@task("layer_norm", weight=0.5)
def test_norm_largest(student):
    """The widest rows, and the most"""
    for m, n in [(1 << 15, 8192), (1 << 18, 1000)]:
        args = blank(m, n), blank(n), blank(n), 1e-5, blank(m, n)
        spot_check(both_norm_passes(student), *args)


# RoPE


@task("rope", weight=2)
def test_rope_one_head(student):
    """One contiguous head"""
    for _ in range(2):
        check_rope(student, randn(1, 1, 16, 64), randn(1, 1, 16, 64))


@task("rope", weight=2, suspect="axes")
def test_rope_heads(student):
    """Several batches, and fewer heads in k than in q"""
    check_rope(student, randn(2, 4, 8, 64), randn(2, 2, 8, 64))


@task("rope", weight=2, suspect="padding")
def test_rope_ragged(student):
    """Sizes that are not powers of two"""
    check_rope(student, randn(1, 3, 37, 80), randn(1, 3, 37, 80))


@task("rope", weight=2, suspect="strides")
@cases("batch, n, heads, d", [(2, 9, 3, 64), on_gpu(3, 1001, 12, 96)])
def test_rope_projection(student, batch, n, heads, d):
    """Views of one projection's result, with v between their rows, in bfloat16"""
    q, k, _ = randn(batch, n, 3, heads, d).to(bfloat16).permute(2, 0, 3, 1, 4)
    check_rope(student, q, k)


@task("rope", suspect="strides")
def test_rope_own_strides(student):
    """q and k in different layouts, one of them transposed"""
    q, k = randn(2, 2, 2, 9, 64)
    check_rope(student, stored_as(q, [0, 2, 1, 3]), stored_as(k, [0, 1, 3, 2]))


@task("rope", weight=0.5)
def test_rope_largest(student):
    """The longest sequences, the widest heads, and the most"""
    for batch, heads, n, d in [(2, 8, 1 << 17, 256), (256, 64, 512, 64)]:
        q = blank(batch, n, heads, d, dtype=bfloat16).transpose(1, 2)
        k = blank(batch, heads, n, d, dtype=bfloat16)
        spot_check(student.rope_, q, k, blank(n, d // 2), blank(n, d // 2), reads_all=True)


# Cross-entropy


@task("fused_cross_entropy", weight=2)
def test_loss_short_rows(student):
    """A small vocabulary"""
    for _ in range(2):
        check_cross_entropy(student, 2 * randn(6, 128), randint(128, (6,)))


@task("fused_cross_entropy", weight=2, suspect="padding")
def test_loss_ragged(student):
    """A vocabulary that is not a power of two, negative logits, and a scale"""
    check_cross_entropy(student, randn(5, 1000) - 200, randint(1000, (5,)), scale=0.2)


@task("fused_cross_entropy", weight=2, suspect="ignored")
@cases("ignore_index", [-100, 0])
def test_loss_ignored(student, ignore_index):
    """Rows that are ignored"""
    targets = torch.tensor([ignore_index, 7, ignore_index, 99, 1, ignore_index])
    check_cross_entropy(student, randn(6, 100), targets, ignore_index, 1 / 3)


@task("fused_cross_entropy", weight=2, suspect="rescale")
@cases("m, v", [(3, 50257), on_gpu(300, 128256)])
def test_loss_long_rows(student, m, v):
    """A real vocabulary, with logits that rise along the row"""
    check_cross_entropy(student, randn(m, v) + torch.linspace(0, 8, v), randint(v, (m,)))


@task("fused_cross_entropy", weight=2, suspect="strides")
@cases("m, v", [(5, 1000), on_gpu(1001, 50257)])
def test_loss_padded(student, m, v):
    """bfloat16, with a gap after each row"""
    logits = (3 * randn(m, v + 47)).to(bfloat16)[:, :v]
    check_cross_entropy(student, logits, randint(v, (m,)), scale=1 / m)


@task("fused_cross_entropy", weight=0.5)
def test_loss_largest(student):
    """The largest vocabulary, and 2^32 logits"""
    for m, v in [(1 << 15, 1 << 17), (1 << 17, 1000)]:
        args = blank(m, v, dtype=bfloat16), blank(m, dtype=torch.int64), -100, 1.0
        spot_check(student.cross_entropy_, *args)


# Attention


@both()
def test_attention_forward(student, causal):
    """The forward pass alone"""
    *args, do = attention_inputs((1, 1, 256, 64), causal)
    assert_matches(student.Attention.apply(*args), reference.attention(*args, do)[0])


@both(weight=3)
def test_attention_backward(student, causal):
    """All three gradients, over several whole tiles"""
    check_attention(student, attention_inputs((1, 1, 256, 64), causal))


@both(suspect="state")
def test_attention_twice(student, causal):
    """Two forward passes, and then their backward passes"""
    check_attention(student, *(attention_inputs((1, 1, 64, 64), causal) for _ in range(2)))


@both(suspect="axes")
def test_attention_heads(student, causal):
    """Several batches and heads"""
    check_attention(student, attention_inputs((2, 3, 64, 64), causal))


@both(weight=2, suspect="padding")
@cases("shape", [(1, 2, 150, 64), on_gpu((2, 3, 1111, 64))])
def test_attention_ragged(student, causal, shape):
    """A length that is not a multiple of the tile"""
    check_attention(student, attention_inputs(shape, causal))


@both(suspect="precision")
@cases("shape", [(1, 1, 144, 128), on_gpu((2, 3, 1120, 128))])
def test_attention_bfloat16(student, causal, shape):
    """d = 128 in bfloat16, with a gradient too small for float16"""
    *args, do = attention_inputs(shape, causal, bfloat16)
    check_attention(student, (*args, do * 2**-30))


@both(weight=2, suspect="strides")
def test_attention_strided(student, causal):
    """Inputs stored as (batch, N, heads, d), and the gradient of out.sum()"""
    *inputs, _, do = attention_inputs((2, 2, 48, 64), causal)
    inputs = [stored_as(x, [0, 2, 1, 3]) for x in inputs]
    check_attention(student, (*inputs, causal, do.new_ones(()).expand_as(do)))


@both(suspect="saved")
def test_attention_saved(student, causal):
    """At most 16 bytes are saved for each query"""
    saved = reference.require_linear_memory(student, causal)
    assert saved <= 16, f"The forward pass keeps {saved:,.0f} new bytes for each query."
    check_attention(student, attention_inputs((1, 1, 64, 64), causal))


@both(weight=0.5)
def test_attention_largest(student, causal):
    """The longest sequences, and the most heads"""
    reference.require_linear_memory(student, causal)
    for shape, dtype in [((2, 2, 1 << 15, 128), bfloat16), ((32, 32, 4096, 64), float16)]:
        q, k, v, do = (blank(*shape, dtype=dtype) for _ in range(4))
        spot_check(both_attention_passes(student), q, k, v, causal, do)


@task("flash_backward_causal", weight=2, suspect="wasted_work")
def test_attention_skipping(student):
    """Tiles that are wholly masked are skipped"""
    x, function = blank(1, 1, 512, 64, dtype=float16), both_attention_passes(student)
    full = probe(function, x, x, x, False, x, whole=True).dot_flops
    share = probe(function, x, x, x, True, x, whole=True).dot_flops / max(1, full)
    assert share < 0.8, f"The causal passes do {share:.0%} of the full passes' products."
    check_attention(student, attention_inputs((1, 1, 64, 64), True))
