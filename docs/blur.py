"""The kernel in docs/show.png: autograder run --show out/blur.html docs/blur.py"""

import torch
import triton
import triton.language as tl


@triton.jit
def blur(image_ptr, out_ptr, H, W, B: tl.constexpr):
    y = tl.program_id(1) * B + tl.arange(0, B)[:, None]
    x = tl.program_id(0) * B + tl.arange(0, B)[None, :]
    total = tl.zeros((B, B), tl.float32)
    for dx in range(-2, 3):
        ok = (y < H) & (x + dx >= 0) & (x + dx < W)
        source = image_ptr + y * W + x + dx
        total += tl.load(source, mask=ok, other=0.0)
    inside = (y < H) & (x < W)
    tl.store(out_ptr + y * W + x, total / 5, mask=inside)


image = torch.rand(27, 42, device="cuda")
out = torch.empty_like(image)
blur[(3, 2)](image, out, 27, 42, B=16)
