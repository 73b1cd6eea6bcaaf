"""The public tests of hw4."""

import pytest
import reference
import torch
from reference import attend, both, inputs, stored_as
from torch import randn
from torch.nn.attention import SDPBackend, sdpa_kernel

from autograder.testing import (
    Random,
    assert_form,
    assert_matches,
    blank,
    on_gpu,
    probe,
    spot_check,
    time_against,
)

task, cases = pytest.mark.task, pytest.mark.parametrize

SIDE = 1 << 15  # the longest side of a matrix, and the longest sequence


@task("layouts")
@cases("rows, cols", [(128, 128), (70, 150)])
def test_row_major(student, rows, cols):
    """Row-major to row-major"""
    for _ in range(2):
        reference.check_copy(student, randn(rows, cols), (cols, 1))


@task("layouts", weight=2, suspect="strides")
@cases("rows, cols", [(70, 150), on_gpu(3001, 1003)])
def test_column_major(student, rows, cols):
    """To and from column-major"""
    reference.check_copy(student, randn(rows, cols), (1, rows))
    reference.check_copy(student, randn(cols, rows).T, (cols, 1))


@task("layouts", weight=2, suspect="strides")
def test_padded(student):
    """From padded and from broadcast, to padded"""
    reference.check_copy(student, randn(70, 200)[:, 10:160], (160, 1))
    reference.check_copy(student, randn(150).expand(70, 150), (1, 80))


@task("layouts", weight=0.5)
def test_largest_layouts(student):
    """The largest matrix, and the largest strides"""
    room = blank(2**31 - 1)
    for shape, old, new in [
        ((SIDE, SIDE), (65520, 1), (1, 65520)),
        ((2, SIDE), (2**31 - 2 * SIDE, 1), (1, 2)),
        ((SIDE, 2), (2, 1), (1, 2**31 - 2 * SIDE)),
    ]:
        spot_check(student.copy_to_layout, room.as_strided(shape, old), new, reads_all=True)


@cases(
    "name",
    [
        pytest.param("attention", marks=task("attention")),
        pytest.param("attention_causal", marks=task("attention_causal", suspect="causal")),
    ],
)
def test_equal_scores(student, name):
    """Equal scores, so each result is a mean of the values that it sees"""
    for _ in range(2):
        q, k, v = inputs(1, 1, 256, 64)
        attend(student, name, torch.zeros_like(q), k, v)


@both(weight=2, suspect="rescale")
@cases("d", [64, 128])
def test_whole_tiles(student, name, d):
    """Several whole tiles of keys"""
    attend(student, name, *inputs(1, 1, 256, d))


@both(suspect="axes")
def test_heads(student, name):
    """Several batches and heads"""
    attend(student, name, *inputs(2, 3, 128, 64))


@both(weight=2, suspect="padding")
@cases("shape", [(1, 2, 150, 64), (1, 1, 5, 64), on_gpu((2, 3, 1111, 128))])
def test_ragged(student, name, shape):
    """A length that is not a multiple of the tile"""
    attend(student, name, *inputs(*shape))


@both(weight=2, suspect="strides")
def test_strided(student, name):
    """Inputs stored as (batch, N, heads, d), as a model's projection leaves them"""
    attend(student, name, *(stored_as(x, [0, 2, 1, 3]) for x in inputs(2, 2, 150, 64)))


@both(weight=0.5)
def test_largest(student, name):
    """The longest sequences, with as many heads as 2^31 elements hold"""
    function = getattr(student, name)
    reference.require_linear_memory(function)
    for x in [
        blank(31, 33, SIDE, 64, dtype=torch.float16),
        blank(3, SIDE - 1, 341, 64, dtype=torch.float16).transpose(1, 2),
    ]:
        spot_check(function, x, x, x, reads_all=True)
    x = blank(1, 1, SIDE, 128, dtype=torch.float16)
    # A causal kernel needs half of the pairs, and its busiest programs may not be sampled.
    pairs = x.numel() ** 2 // (4 if name == "attention_causal" else 1)
    spot_check(function, x, x, x, reads_all=True, pairs=pairs)


@task("attention_causal", weight=2, suspect="wasted_work")
def test_skipping(student):
    """Tiles that are wholly masked are skipped"""
    x = blank(1, 1, 1024, 64, dtype=torch.float16)
    share = probe(student.attention_causal, x, x, x, whole=True).dot_flops / (4 * 1024 * 1024 * 64)
    assert share < 0.8, f"The kernel does {share:.0%} of full attention's products."
    attend(student, "attention_causal", *inputs(1, 1, 128, 64))


@task("attention_speed", weight=0)
def test_speed_fits(student):
    """The timed shapes compile for the course's card"""
    for d in (64, 128):
        x = blank(4, 16, 1024, d, dtype=torch.float16)
        probe(student.attention, x, x, x)


@task("attention_speed")
@pytest.mark.gpu
@cases("d", [64, 128])
def test_speed(student, size, d):
    """Against scaled_dot_product_attention's flash back end"""

    def baseline(q, k, v):
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # torch's own choice differs between cards
            return torch.nn.functional.scaled_dot_product_attention(q, k, v)

    def check(result, q, k, v):
        assert_form(result, q.shape, q.dtype)
        for head in zip(*(x.flatten(0, 1) for x in (result, q, k, v)), strict=True):
            assert_matches(head[0], reference.attention(*head[1:]))

    time_against(student.attention, baseline, [Random((4, 16, size, d), torch.float16)] * 3, check)


@task("attention_cute")
@cases("batch, heads, n, shift", [(1, 1, 32, 0), (2, 3, 128, 0), (2, 2, 77, 4), (1, 2, 2, 0)])
def test_cute(student, batch, heads, n, shift):
    """Whole and partial tiles, with scores that are all very negative"""
    q, k, v = randn(3, batch, heads, n, 64).unbind()
    q, k, v = q + shift, k - shift, v.clone()
    assert_matches(student.attention_cute(q, k, v), reference.attention(q, k, v))
