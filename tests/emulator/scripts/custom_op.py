"""Rotary embeddings as operators that exist for CUDA only, through both of torch.library's APIs."""

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def rotate(src, dst, angles, sign, HALF: tl.constexpr):
    token = tl.program_id(0)
    pairs = token * 2 * HALF + tl.arange(0, 2 * HALF)
    re, im = tl.split(tl.reshape(tl.load(src + pairs), (HALF, 2)))
    theta = sign * tl.load(angles + token * HALF + tl.arange(0, HALF))
    cos, sin = tl.cos(theta), tl.sin(theta)
    tl.store(dst + pairs, tl.interleave(re * cos - im * sin, re * sin + im * cos))


@torch.library.custom_op("demo::rope", mutates_args=(), device_types="cuda")
def rope(x: Tensor, angles: Tensor, sign: float = 1.0) -> Tensor:
    assert x.is_cuda and angles.device == x.device
    x = x.contiguous()
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    rotate[(x.shape[0],)](x, out, angles, sign, HALF=x.shape[1] // 2)
    return out


@rope.register_fake
def _(x, angles, sign=1.0):
    return torch.empty_like(x)


def remember(ctx, inputs, output):
    _, ctx.angles, ctx.sign = inputs


rope.register_autograd(
    lambda ctx, grad: (rope(grad, ctx.angles, -ctx.sign), None, None), setup_context=remember
)

library = torch.library.Library("demo", "FRAGMENT")
library.define("unrope(Tensor x, Tensor angles) -> Tensor")


@torch.library.impl(library, "unrope", "CUDA")
def unrope(x, angles):
    out = torch.empty(*x.shape, device="cuda")
    rotate[(len(x),)](x, out, angles, -1.0, HALF=angles.size(1))
    return out


torch.manual_seed(8)
x = torch.randn(10, 16).cuda().requires_grad_()
with torch.device("cuda"):
    angles = torch.outer(torch.arange(10.0), 100 ** -torch.linspace(0, 1, 8))
y = torch.ops.demo.rope(x, angles)
y.sum().backward()
back = torch.ops.demo.unrope(y.detach(), angles)
print("y", y.device, y[9, :4].tolist())
print("dx", x.grad[9, :4].tolist())
print("undone", back.device, torch.allclose(back, x, atol=1e-5))
