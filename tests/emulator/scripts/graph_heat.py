"""The heat equation on a rod. One time step is captured in a CUDA graph and replayed."""

import torch
import triton
import triton.language as tl

N = 500


@triton.jit
def diffuse(u, u_next, rate, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    here = tl.load(u + i, i < n)
    left = tl.load(u + i - 1, (i > 0) & (i < n), other=0.0)
    right = tl.load(u + i + 1, i + 1 < n, other=0.0)
    tl.store(u_next + i, here + rate * (left - 2 * here + right), i < n)


def step(u, source):
    heated = u + 0.1 * source
    cooled = torch.empty_like(heated)
    diffuse[(triton.cdiv(N, 128),)](heated, cooled, 0.25, N, B=128)
    u.copy_(cooled)
    return u.square().sum()


u = torch.zeros(N, device="cuda")
source = (torch.arange(N, device="cuda") % 50 == 0).float()

side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    step(u, source)
torch.cuda.current_stream().wait_stream(side)

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    capturing = torch.cuda.is_current_stream_capturing()
    energy = step(u, source)
print("capturing", capturing, "heat after the capture", u.sum().item())

for strength in (1.0, 2.0, 0.5):
    source.mul_(strength)
    graph.replay()
    print(f"heat {u.sum().item():.5f} energy {energy.item():.5f}")
