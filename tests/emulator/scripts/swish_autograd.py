"""Swish with a learnt slope, as a torch.autograd.Function."""

import torch
import triton
import triton.language as tl


@triton.jit
def swish_fwd(x_ptr, beta_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    tl.store(y_ptr + i, x * tl.sigmoid(tl.load(beta_ptr) * x), mask=i < n)


@triton.jit
def swish_bwd(x_ptr, beta_ptr, dy_ptr, dx_ptr, dbeta_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    dy = tl.load(dy_ptr + i, mask=i < n, other=0.0)
    beta = tl.load(beta_ptr)
    s = tl.sigmoid(beta * x)
    tl.store(dx_ptr + i, dy * (s + beta * x * s * (1 - s)), mask=i < n)
    tl.atomic_add(dbeta_ptr, tl.sum(dy * x * x * s * (1 - s)))


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, beta):
        assert x.is_cuda and x.device == beta.device, "both must be on one GPU"
        y = torch.empty_like(x)
        swish_fwd[(triton.cdiv(x.numel(), 256),)](x, beta, y, x.numel(), BLOCK=256)
        ctx.save_for_backward(x, beta)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, dy):
        x, beta = ctx.saved_tensors
        assert dy.is_cuda and dy.device.type == "cuda"
        dy = dy.contiguous()
        dx = torch.empty(x.shape, dtype=x.dtype, device=dy.device)
        dbeta = torch.zeros(1, device="cuda")
        swish_bwd[(triton.cdiv(x.numel(), 256),)](x, beta, dy, dx, dbeta, x.numel(), BLOCK=256)
        return dx, dbeta


torch.manual_seed(0)
x = torch.randn(7, 129).cuda().requires_grad_()
beta = torch.tensor([1.3], device="cuda", requires_grad=True)
x.register_hook(lambda grad: print("hook sees", grad.device, tuple(grad.shape)))
y = Swish.apply(x, beta)
y.sum().backward()
print("y", y.abs().mean().item(), y[3, :3].tolist())
print("dx", x.grad.abs().mean().item(), x.grad[6, -3:].tolist())
print("dbeta", beta.grad)
