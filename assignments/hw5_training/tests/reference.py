"""Each task's answer in float64, with the bound that rounding can reach."""

import pytest
import torch

from autograder.testing import Expected, U, assert_matches, blank, fail, probe, with_backward

ROUNDOFF = {torch.float32: U, torch.float16: 2.0**-11, torch.bfloat16: 2.0**-8}
TINY = 2.0**-120  # a GPU may flush smaller numbers to zero


def rounded(value, bound, dtype, name):
    """A result that is worked out to within `bound`, and then stored in `dtype`."""
    return Expected(value, bound + 2 * ROUNDOFF.get(dtype, U) * value.abs(), dtype, name)


def stored_as(x, order):
    """x's values, with its axes in this order in memory."""
    return x.permute(order).contiguous().permute([order.index(axis) for axis in range(x.ndim)])


def differentiate(function, calls, reference):
    """As in a model, every forward pass comes before the first backward pass.

    Each call is three tensors, an option, and the result's gradient.
    """
    done = []
    for *tensors, option, upstream in calls:
        leaves = [tensor.detach().requires_grad_() for tensor in tensors]
        result, expected = function(*leaves, option), reference(*tensors, option, upstream)
        assert_matches(result, expected[0])
        done.append((result, leaves, upstream, expected[1:]))
    for result, leaves, upstream, expected in done:
        assert_matches(torch.autograd.grad(result, leaves, upstream, allow_unused=True), expected)


# LayerNorm


def normalised(x, eps):
    centred = x - x.mean(1, keepdim=True)
    rstd = (centred.square().mean(1, keepdim=True) + eps).rsqrt()
    return centred * rstd, rstd


def layer_norm(x, weight, bias, eps, dy):
    """y, dx, dw and db. Rounding moves rstd by a share `a`, and x_hat by `a * size`."""
    dtype, (m, n) = x.dtype, x.shape
    x, weight, bias, dy = (each.double() for each in (x, weight, bias, dy))
    x_hat, rstd = normalised(x, eps)
    g = dy * weight
    dx = rstd * (g - g.mean(1, keepdim=True) - x_hat * (g * x_hat).mean(1, keepdim=True))
    a, size = (n + 16) * U * (1 + rstd * x.abs().mean(1, keepdim=True)), 1 + x_hat.abs()
    dx_bound = 4 * a * rstd * (g.abs() + size * (g.abs() * size).mean(1, keepdim=True))
    return (
        rounded(x_hat * weight + bias, 2 * a * size * weight.abs(), dtype, "y"),
        rounded(dx, dx_bound, dtype, "dx"),
        rounded((dy * x_hat).sum(0), ((2 * a + m * U) * size * dy.abs()).sum(0), dtype, "dw"),
        rounded(dy.sum(0), m * U * dy.abs().sum(0), dtype, "db"),
    )


def layer_norm_inputs(m, n, dtype=torch.float32, eps=1e-5):
    """Each row has a mean and a spread of its own, and so has its gradient."""
    x, dy = torch.randn(2, m, n) * (0.5 + torch.rand(2, m, 1)) + torch.randn(2, m, 1)
    weight, bias = torch.randn(n).to(dtype), torch.randn(n).to(dtype)
    return x.to(dtype, copy=True), weight, bias, eps, dy.to(dtype, copy=True)


def both_norm_passes(student):
    return with_backward(student.LayerNorm, "x", "weight", "bias")


def check_layer_norm(student, *calls):
    differentiate(student.LayerNorm.apply, calls, layer_norm)


# RoPE


def rope(q, k, cos, sin):
    def rotated(x, name):
        a, b = x.double().chunk(2, -1)
        value = torch.cat([a * cos - b * sin, b * cos + a * sin], -1)
        return rounded(value, 4 * U * (a.abs() + b.abs()).tile(2), x.dtype, name)

    return rotated(q, "q"), rotated(k, "k")


def tables(n, d):
    """Any angles are allowed, so a kernel cannot work them out for itself."""
    angles = 2 * torch.pi * torch.rand(n, d // 2)
    return angles.cos(), angles.sin()


def check_rope(student, q, k):
    cos, sin = tables(*q.shape[2:])
    expected = rope(q, k, cos, sin)
    student.rope_(q, k, cos, sin)
    assert_matches((q, k), expected)


# Cross-entropy


def cross_entropy(logits, targets, ignore_index, scale):
    """The losses and the gradient. An exponent's absolute error is its power's relative one."""
    x, counts = logits.double(), (targets != ignore_index)[:, None]
    is_target = torch.arange(x.shape[1], device=x.device) == targets[:, None]
    losses = counts * (x.logsumexp(1, keepdim=True) - (x * is_target).sum(1, keepdim=True))
    p, one = x.softmax(1), is_target.double()
    c = (2 * x.shape[1] + 16 * x.abs().amax(1, keepdim=True) + 64) * U
    share = c + 2 * ROUNDOFF.get(logits.dtype, U)
    bound = counts * (abs(scale) * (share * (p + one) + TINY) + TINY)
    return (
        Expected(losses[:, 0], (counts * c)[:, 0], name="the losses"),
        Expected(counts * scale * (p - one), bound, logits.dtype, "the gradient in logits"),
    )


def check_cross_entropy(student, logits, targets, ignore_index=-100, scale=1.0):
    """Every test starts with the memory, since having no second matrix is the task."""
    large = blank(1024, 1 << 15, dtype=torch.bfloat16)
    footprint = probe(student.cross_entropy_, large, blank(1024, dtype=torch.int64), -100, 1.0)
    if sum(footprint.buffers) > large.numel() // 8:
        fail("fusion", "The function allocates over an eighth as many elements as logits has.")
    expected = cross_entropy(logits, targets, ignore_index, scale)
    losses = student.cross_entropy_(logits, targets, ignore_index, scale)
    assert_matches((losses, logits), expected)


# Attention


def hidden(scores, ahead=0):
    """No weight for the keys that are more than `ahead` past their query."""
    return scores + scores.new_full(scores.shape[-2:], -torch.inf).triu(ahead + 1)


def attention(q, k, v, causal, do):
    """out, dq, dk and dv. Each `_error` bounds how far rounding can move what it is named for."""
    dtype, (n, d) = q.dtype, q.shape[-2:]
    h, tiny = ROUNDOFF.get(dtype, U), 2.0**-24 if dtype == torch.float16 else TINY
    q, k, v, do = (each.double() for each in (q, k, v, do))
    scores = q @ k.mT / d**0.5
    p = (hidden(scores) if causal else scores).softmax(-1)
    dp = do @ v.mT
    delta = (p * dp).sum(-1, keepdim=True)
    ds = p * (dp - delta)

    share = 2 * h * (q.abs() @ k.abs().mT) / d**0.5 + 2 * h + (n + 512) * U
    p_error = p * (share + (p * share).sum(-1, keepdim=True)) + tiny
    dp_error = 4 * h * (do.abs() @ v.abs().mT) + d * tiny
    delta_error = (p_error * dp.abs() + p * dp_error).sum(-1, keepdim=True)
    ds_error = p_error * (dp - delta).abs() + (p + p_error) * (dp_error + delta_error)
    ds_error = ds_error / d**0.5 + tiny
    return (
        rounded(p @ v, p_error @ v.abs() + tiny, dtype, "out"),
        rounded(ds @ k / d**0.5, ds_error @ k.abs() + tiny, dtype, "dq"),
        rounded(ds.mT @ q / d**0.5, ds_error.mT @ q.abs() + tiny, dtype, "dk"),
        rounded(p.mT @ do, p_error.mT @ do.abs() + tiny, dtype, "dv"),
    )


def attention_inputs(shape, causal, dtype=torch.float16):
    """Rows have four large elements. That spreads the weights out, and keeps the bounds tight."""
    large = torch.rand(2, *shape[:2], 1, shape[3]).argsort(-1) < 4
    sizes = torch.where(large, 2.0, 0.25)
    q, k, v, do = ((torch.randn(shape) * sizes[i]).clamp(-8, 8).to(dtype) for i in (0, 0, 1, 1))
    return q, k, v, causal, do


def both_attention_passes(student):
    return with_backward(student.Attention, "q", "k", "v")


def require_linear_memory(student, causal):
    """Every attention test starts here, since never holding the scores is the task."""
    n = 2048
    x = blank(1, 1, n, 64, dtype=torch.float16)
    footprint = probe(both_attention_passes(student), x, x, x, causal, x)
    if any(size >= n * n // 4 for size in footprint.buffers):
        fail("fusion", "The function allocates a buffer that grows as N × N.")
    return footprint.saved_bytes / n


def check_attention(student, *calls, reference=attention):
    require_linear_memory(student, calls[0][3])
    differentiate(student.Attention.apply, calls, reference)


def both(**options):
    """One test for the full and the causal task."""
    tasks = {False: "flash_backward", True: "flash_backward_causal"}
    rows = [pytest.param(key, marks=pytest.mark.task(id, **options)) for key, id in tasks.items()]
    return pytest.mark.parametrize("causal", rows)
