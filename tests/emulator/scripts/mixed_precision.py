"""Mixed-precision training: autocast, a gradient scaler, and a Triton squared ReLU."""

import torch
import triton
import triton.language as tl
from torch.amp import GradScaler, autocast, custom_bwd, custom_fwd


@triton.jit
def relu_squared(x_ptr, dy_ptr, out_ptr, count, BACKWARD: tl.constexpr, N: tl.constexpr):
    offs = tl.program_id(0) * N + tl.arange(0, N)
    x = tl.maximum(tl.load(x_ptr + offs, offs < count), 0.0)
    result = 2 * x * tl.load(dy_ptr + offs, offs < count) if BACKWARD else x * x
    tl.store(out_ptr + offs, result, offs < count)


def launch(x, dy=None):
    out = torch.empty_like(x)
    relu_squared[(triton.cdiv(x.numel(), 512),)](x, dy, out, x.numel(), dy is not None, 512)
    return out


class ReluSquared(torch.autograd.Function):
    @staticmethod
    @custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(ctx, x):
        assert x.dtype == torch.float32 and not torch.is_autocast_enabled()
        ctx.save_for_backward(x)
        return launch(x)

    @staticmethod
    @custom_bwd(device_type="cuda")
    def backward(ctx, dy):
        return launch(*ctx.saved_tensors, dy.contiguous())


torch.manual_seed(12)
first, second = torch.nn.Linear(16, 48).cuda(), torch.nn.Linear(48, 4).cuda()
x, target = torch.randn(24, 16).cuda(), torch.randn(24, 4).cuda()
optimiser = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=0.1, momentum=0.9)
scaler = GradScaler("cuda", init_scale=2.0**22, backoff_factor=2.0**-12, growth_interval=2)

for step in range(4):
    optimiser.zero_grad()
    with autocast("cuda", dtype=torch.float16):
        hidden = first(x)
        active = ReluSquared.apply(hidden)
        out = second(active)
        loss = torch.nn.functional.mse_loss(out, target)
    scaler.scale(loss).backward()
    scaler.step(optimiser)
    scaler.update()
    print(f"step {step}: loss {loss.item():.4f}, scale {scaler.get_scale()}")

print(hidden.dtype, active.dtype, out.dtype, loss.dtype, first.weight.grad.dtype)
with torch.autocast(device_type="cuda", dtype=torch.bfloat16):
    product = x @ x.T
    print(product.dtype, product.softmax(-1).dtype, product.sum().dtype, product.tanh().dtype)
    print("on the CPU:", (x.cpu() @ x.cpu().T).dtype)
