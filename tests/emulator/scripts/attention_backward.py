"""Causal attention with an online softmax, forward and backward, against torch's back ends."""

import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel

LOG2E = tl.constexpr(math.log2(math.e))


@triton.jit
def rows_of(base, first, BLOCK: tl.constexpr, D: tl.constexpr):
    return base + (first + tl.arange(0, BLOCK))[:, None] * D + tl.arange(0, D)[None, :]


@triton.jit
def scores(q, k, q0, k0, scale, BLOCK: tl.constexpr):
    visible = (q0 + tl.arange(0, BLOCK))[:, None] >= (k0 + tl.arange(0, BLOCK))[None, :]
    return tl.where(visible, tl.dot(q, tl.trans(k)) * (scale * LOG2E), float("-inf"))


@triton.jit
def attend(Q, K, V, Out, Lse, T, scale, BLOCK: tl.constexpr, D: tl.constexpr):
    q0, head = tl.program_id(0) * BLOCK, tl.program_id(1) * T
    q = tl.load(rows_of(Q, head + q0, BLOCK, D))
    peak = tl.full([BLOCK], float("-inf"), tl.float32)
    mass = tl.zeros([BLOCK], tl.float32)
    out = tl.zeros([BLOCK, D], tl.float32)
    for k0 in range(0, q0 + BLOCK, BLOCK):
        s = scores(q, tl.load(rows_of(K, head + k0, BLOCK, D)), q0, k0, scale, BLOCK)
        higher = tl.maximum(peak, tl.max(s, 1))
        p, fade = tl.exp2(s - higher[:, None]), tl.exp2(peak - higher)
        v = tl.load(rows_of(V, head + k0, BLOCK, D))
        out = out * fade[:, None] + tl.dot(p.to(v.dtype), v)
        mass, peak = mass * fade + tl.sum(p, 1), higher
    tl.store(rows_of(Out, head + q0, BLOCK, D), out / mass[:, None])
    tl.store(Lse + head + q0 + tl.arange(0, BLOCK), peak + tl.log2(mass))


@triton.jit
def attend_back(
    Q, K, V, DO, Lse, Delta, DQ, DK, DV, T, scale, BLOCK: tl.constexpr, D: tl.constexpr
):
    k0, head = tl.program_id(0) * BLOCK, tl.program_id(1) * T
    k = tl.load(rows_of(K, head + k0, BLOCK, D))
    v = tl.load(rows_of(V, head + k0, BLOCK, D))
    dk = tl.zeros([BLOCK, D], tl.float32)
    dv = tl.zeros([BLOCK, D], tl.float32)
    for q0 in range(k0, T, BLOCK):
        row = head + q0 + tl.arange(0, BLOCK)
        q = tl.load(rows_of(Q, head + q0, BLOCK, D))
        do = tl.load(rows_of(DO, head + q0, BLOCK, D))
        p = tl.exp2(scores(q, k, q0, k0, scale, BLOCK) - tl.load(Lse + row)[:, None])
        ds = (p * (tl.dot(do, v.T) - tl.load(Delta + row)[:, None]) * scale).to(q.dtype)
        dv += tl.dot(p.to(do.dtype).T, do)
        dk += tl.dot(ds.T, q)
        tl.atomic_add(rows_of(DQ, head + q0, BLOCK, D), tl.dot(ds, k))
    tl.store(rows_of(DK, head + k0, BLOCK, D), dk)
    tl.store(rows_of(DV, head + k0, BLOCK, D), dv)


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(q, k, v):
        batch, heads, T, D = q.shape
        out, lse = torch.empty_like(q), q.new_empty(q.shape[:3], dtype=torch.float32)
        attend[T // 32, batch * heads](q, k, v, out, lse, T, D**-0.5, 32, D, num_stages=1)
        return out, lse

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs, *output)
        ctx.mark_non_differentiable(output[1])

    @staticmethod
    def backward(ctx, do, _):
        q, k, v, out, lse = ctx.saved_tensors
        batch, heads, T, D = q.shape
        delta = (out.float() * do).sum(-1)
        dq = torch.zeros_like(q, dtype=torch.float32)
        dk, dv = torch.empty_like(k), torch.empty_like(v)
        tensors = q, k, v, do.contiguous(), lse, delta, dq, dk, dv
        attend_back[T // 32, batch * heads](*tensors, T, D**-0.5, 32, D, num_stages=1)
        return dq.to(q.dtype), dk, dv


torch.manual_seed(6)
q, k, v, do = (torch.randn(1, 2, 64, 32).to("cuda", torch.half).requires_grad_() for _ in range(4))
out, _ = Attention.apply(q, k, v)
ours = [out, *torch.autograd.grad(out, (q, k, v), do)]
for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION):
    with sdpa_kernel(backend):
        reference = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    theirs = [reference, *torch.autograd.grad(reference, (q, k, v), do)]
    torch.testing.assert_close(ours, theirs, atol=1e-2, rtol=1e-2)
for name, t in zip(("out", "dq", "dk", "dv"), ours, strict=True):
    print(f"{name:>3}: {t.float().norm().item():.4f}")
