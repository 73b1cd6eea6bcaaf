"""Layer norm. Its backward pass adds the weight's gradient into buffers guarded by spin locks."""

import torch
import triton
import triton.language as tl
from torch import nn

DEVICE = triton.runtime.driver.active.get_active_torch_device()
BUCKETS = 4


@triton.jit
def norm_forward(X, G, B, Y, Stats, row_stride, width, eps, TILE: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, TILE)
    inside = col < width
    x = tl.load(X + row * row_stride + col, mask=inside, other=0).to(tl.float32)
    mu = tl.sum(x) / width
    centred = tl.where(inside, x - mu, 0)
    inv = tl.rsqrt(tl.sum(centred * centred) / width + eps)
    tl.store(Stats + 2 * row, mu)
    tl.store(Stats + 2 * row + 1, inv)
    y = centred * inv * tl.load(G + col, mask=inside) + tl.load(B + col, mask=inside)
    tl.store(Y + row * row_stride + col, y, mask=inside)


@triton.jit
def norm_backward(X, G, DY, DX, Part, Stats, Locks, width, NB: tl.constexpr, TILE: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, TILE)
    inside = col < width
    at = row * width + col
    inv = tl.load(Stats + 2 * row + 1)
    z = (tl.load(X + at, mask=inside, other=0) - tl.load(Stats + 2 * row)) * inv
    dy = tl.load(DY + at, mask=inside, other=0)
    dz = dy * tl.load(G + col, mask=inside, other=0)
    tl.store(DX + at, inv * (dz - (tl.sum(dz) + z * tl.sum(dz * z)) / width), mask=inside)

    bucket = row % NB
    mine = Part + bucket * width + col
    while tl.atomic_cas(Locks + bucket, 0, 1) != 0:
        pass
    so_far = tl.load(mine, mask=inside)
    tl.store(mine, so_far + dy * z, mask=inside)
    tl.debug_barrier()
    tl.atomic_xchg(Locks + bucket, 0)


@triton.jit
def add_buckets(Part, DG, width, NB: tl.constexpr, TILE: tl.constexpr):
    col = tl.program_id(0) * TILE + tl.arange(0, TILE)
    parts = tl.load(Part + tl.arange(0, NB)[:, None] * width + col, mask=(col < width)[None, :])
    tl.store(DG + col, tl.sum(parts, axis=0), mask=col < width)


class LayerNormFn(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, gain, bias, eps):
        flat = x.reshape(-1, x.shape[-1])
        rows, width = flat.shape
        y, stats = torch.empty_like(flat), flat.new_empty(rows, 2)
        ctx.tile = triton.next_power_of_2(width)
        with torch.cuda.device(x.device.index):
            norm_forward[(rows,)](flat, gain, bias, y, stats, flat.stride(0), width, eps, ctx.tile)
        ctx.save_for_backward(flat, gain, stats)
        return y.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        x, gain, stats = ctx.saved_tensors
        rows, width = x.shape
        dy = grad.reshape(rows, width).contiguous()
        dx, dgain = torch.empty_like(x), torch.empty_like(gain)
        part = torch.zeros(BUCKETS, width, device=gain.device)
        locks = torch.zeros(BUCKETS, dtype=torch.int32, device=gain.device)
        norm_backward[(rows,)](x, gain, dy, dx, part, stats, locks, width, BUCKETS, ctx.tile)
        add_buckets[(triton.cdiv(width, 32),)](part, dgain, width, BUCKETS, 32)
        return dx.view_as(grad), dgain, dy.sum(0), None


class FusedLayerNorm(nn.LayerNorm):
    def forward(self, x):
        return LayerNormFn.apply(x, self.weight, self.bias, self.eps)


if __name__ == "__main__":
    torch.manual_seed(1)
    ours, theirs = FusedLayerNorm(100), nn.LayerNorm(100, device=DEVICE)
    nn.init.uniform_(ours.weight, 0.5, 1.5)
    theirs.load_state_dict(ours.to(DEVICE).state_dict())
    x = (3 + torch.randn(2, 9, 100)).to(DEVICE).requires_grad_()
    dy = torch.randn(2, 9, 100).to(DEVICE)
    got, expected = (torch.autograd.grad(f(x), [x, *f.parameters()], dy) for f in (ours, theirs))
    for name, a, b in zip(["dx", "dgain", "dbias"], got, expected, strict=True):
        torch.testing.assert_close(a, b, atol=1e-4, rtol=1e-4)
        print(f"{name} on {a.device}: norm {a.norm():.5f}, last {a.flatten()[-1]:.5f}")
