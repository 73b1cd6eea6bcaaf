"""Equalise a grey image: count its levels, then map each pixel through the running total."""

from dataclasses import dataclass

import numpy as np
import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_helpers import libdevice


@dataclass(frozen=True)
class Settings:
    levels: int = 64
    block: int = 256
    device: str = "cuda"


@triton.jit
def count_levels(pixels, counts, n, LEVELS: tl.constexpr, BLOCK: tl.constexpr):
    p = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    level = tl.load(pixels + p, mask=p < n, other=0).to(tl.int32)
    mine = tl.histogram(level, LEVELS, mask=p < n)
    tl.atomic_add(counts + tl.arange(0, LEVELS), mine, sem="relaxed")


@triton.jit
def remap(pixels, share, out, n, LEVELS: tl.constexpr, BLOCK: tl.constexpr):
    p = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    level = tl.load(pixels + p, mask=p < n, other=0)
    spread = libdevice.floor(tl.load(share + level) * LEVELS)
    tl.store(out + p, triton_helpers.minimum(spread, LEVELS - 1.0).to(tl.uint8), mask=p < n)


def equalise(image: np.ndarray, settings: Settings) -> np.ndarray:
    pixels = torch.tensor(image, device=settings.device)
    counts = torch.zeros(settings.levels, dtype=torch.int32, device=settings.device)
    n = pixels.numel()
    grid = (triton.cdiv(n, settings.block),)
    count_levels[grid](pixels, counts, n, settings.levels, settings.block)
    assert counts.tolist() == torch.bincount(pixels.flatten(), minlength=settings.levels).tolist()
    print("commonest", counts.argmax().item(), "brightest", counts[-3:].tolist())
    out = torch.empty_like(pixels)
    remap[grid](pixels, counts.cumsum(0) / n, out, n, settings.levels, settings.block)
    return out.numpy(force=True)


image = np.random.default_rng(20).normal(40, 12, (33, 47)).clip(0, 63).astype(np.uint8)
equalised = equalise(image, Settings())
print("mean", image.mean(), "to", equalised.mean(), "first pixels", equalised[0, :6])
