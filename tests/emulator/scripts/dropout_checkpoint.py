"""Dropout that keeps only a seed, inside a block whose activations are recomputed."""

import torch
import triton
import triton.language as tl
from torch.utils.checkpoint import checkpoint


@triton.jit
def drop(values, result, seed_ptr, rate, total, CHUNK: tl.constexpr):
    index = tl.program_id(0) * CHUNK + tl.arange(0, CHUNK)
    survives = tl.rand(tl.load(seed_ptr), index) >= rate
    v = tl.load(values + index, mask=(index < total) & survives, other=0.0)
    tl.store(result + index, v / (1 - rate), mask=index < total)


class Dropout(torch.autograd.Function):
    @staticmethod
    def run(t, seed, rate):
        result = torch.empty_like(t)
        with torch.cuda.device_of(t):
            drop[(triton.cdiv(t.numel(), 256),)](t, result, seed, rate, t.numel(), CHUNK=256)
        return result

    @staticmethod
    def forward(ctx, x, rate):
        ctx.seed, ctx.rate = torch.randint(2**31, (1,)).to(x.device), rate
        return Dropout.run(x, ctx.seed, rate)

    @staticmethod
    def backward(ctx, grad):
        return Dropout.run(grad.contiguous(), ctx.seed, ctx.rate), None


class Block(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)

    def forward(self, x):
        return x + Dropout.apply(self.linear(x), 0.3).sin()


torch.manual_seed(17)
block = Block(30).cuda()
block.linear.register_full_backward_hook(
    lambda module, inputs, outputs: print("hook", outputs[0].is_cuda, int((outputs[0] == 0).sum()))
)
x = torch.randn(20, 30).cuda().requires_grad_()
for reentrant in (True, False):
    torch.manual_seed(18)
    block.zero_grad()
    y = checkpoint(block, x, use_reentrant=reentrant)
    y.square().mean().backward()
    print("kept", int((y != x).sum()), "gradient", block.linear.weight.grad.norm().item())
