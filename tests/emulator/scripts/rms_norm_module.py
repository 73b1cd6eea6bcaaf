"""RMSNorm in bfloat16, in the manner of a kernel library: settings, launchers, then a module."""

import copy
import functools
import io

import torch
import torch.nn as nn
import triton
import triton.language as tl

try:
    from triton.language.extra.libdevice import rsqrt
except ModuleNotFoundError:
    from triton.language.extra.cuda.libdevice import rsqrt

TRITON_DTYPES = {torch.float32: tl.float32, torch.bfloat16: tl.bfloat16}


def contiguous_arguments(fn):
    @functools.wraps(fn)
    def wrapper(ctx, *args):
        return fn(ctx, *(a.contiguous() if torch.is_tensor(a) else a for a in args))

    return wrapper


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["dim"])})
@triton.jit
def _rms_fwd(x_ptr, w_ptr, y_ptr, r_ptr, dim, eps, OUT: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    d = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * dim + d, d < dim, 0.0).to(tl.float32)
    r = rsqrt(tl.sum(x * x, 0) / dim + eps)
    tl.store(r_ptr + row, r)
    tl.store(y_ptr + row * dim + d, (x * r).to(OUT) * tl.load(w_ptr + d, d < dim), d < dim)


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["dim"])})
@triton.jit
def _rms_bwd(x_ptr, w_ptr, r_ptr, dy_ptr, dx_ptr, dw_ptr, rows, dim, BLOCK: tl.constexpr):
    pid = tl.program_id(0)
    d = tl.arange(0, BLOCK)
    w = tl.load(w_ptr + d, d < dim, 0.0).to(tl.float32)
    dw = tl.zeros([BLOCK], tl.float32)
    for row in range(pid, rows, tl.num_programs(0)):
        r = tl.load(r_ptr + row)
        unit = tl.load(x_ptr + row * dim + d, d < dim, 0.0).to(tl.float32) * r
        dy = tl.load(dy_ptr + row * dim + d, d < dim, 0.0).to(tl.float32)
        dw += dy * unit
        tl.store(dx_ptr + row * dim + d, r * (dy * w - unit * tl.sum(dy * w * unit) / dim), d < dim)
    tl.store(dw_ptr + pid * dim + d, dw, d < dim)


class RMSNormFunction(torch.autograd.Function):
    @staticmethod
    @contiguous_arguments
    def forward(ctx, x, w, eps):
        y = torch.empty_like(x)
        r = torch.empty(len(x), dtype=torch.float32, device=x.device)
        _rms_fwd[(len(x),)](x, w, y, r, x.size(1), eps, TRITON_DTYPES[x.dtype], num_warps=2)
        ctx.save_for_backward(x, w, r)
        return y

    @staticmethod
    @contiguous_arguments
    def backward(ctx, dy):
        x, w, r = ctx.saved_tensors
        programs = min(torch.cuda.get_device_properties(x.device).multi_processor_count, 8)
        dx = torch.empty_like(x)
        dw = torch.empty((programs, x.size(1)), dtype=torch.float32, device=w.device)
        _rms_bwd[(programs,)](x, w, r, dy, dx, dw, *x.shape)
        return dx, dw.sum(0).to(w.dtype), None


class RMSNorm(nn.Module):
    def __init__(self, dim, eps=1e-6):
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.linspace(0.5, 2, dim)), eps

    def forward(self, x):
        return RMSNormFunction.apply(x, self.weight, self.eps)


def main():
    if not torch.cuda.is_available():
        raise SystemExit("This needs a GPU.")
    dtype = torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    trained = RMSNorm(96).to("cuda", dtype)
    checkpoint = io.BytesIO()
    torch.save(trained.state_dict(), checkpoint)
    checkpoint.seek(0)
    state = torch.load(checkpoint, map_location="cuda:0")
    model = copy.deepcopy(trained)
    model.load_state_dict(state)
    print("weights", state["weight"].device, model.weight.device, model.weight.dtype)

    x = torch.randn(20, 96, generator=torch.Generator().manual_seed(2)).to(model.weight)
    y = model(x.requires_grad_())
    y.sum().backward()
    for name, t in {"y": y, "dx": x.grad, "dw": model.weight.grad}.items():
        print(name, t.type(), t.float().abs().mean().item())


if __name__ == "__main__":
    main()
