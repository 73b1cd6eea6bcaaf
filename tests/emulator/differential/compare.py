"""When two answers are the same: bit for bit, but any NaN equals any NaN."""

import numpy as np
import torch

from .values import INTEGERS, TORCH


def difference(case, expected, actual):
    """The first way in which the results differ, in words, or None."""
    kinds = [[(r.dtype, r.shape, r.bits.size) for r in results] for results in (expected, actual)]
    if kinds[0] != kinds[1]:
        return f"the GPU gives {kinds[0]}, the emulator {kinds[1]}"
    for n, (gpu, emulated) in enumerate(zip(expected, actual, strict=True)):
        wrong = np.flatnonzero(~_agree(case, gpu, emulated))
        if wrong.size:
            shown = wrong[:4]
            return (
                f"result {n} differs in {wrong.size} lanes. At {shown.tolist()} the GPU gives "
                f"{numbers(gpu)[shown].tolist()}, the emulator {numbers(emulated)[shown].tolist()}"
            )
    return None


def numbers(result):
    tensor = torch.from_numpy(result.bits.view(np.uint8).copy()).view(TORCH[result.dtype])
    return (tensor if result.dtype in INTEGERS else tensor.double()).numpy()


def _agree(case, gpu, emulated):
    same = gpu.bits == emulated.bits
    if gpu.dtype in INTEGERS:
        return same
    x, y = numbers(gpu), numbers(emulated)
    same |= np.isnan(x) & np.isnan(y)
    if case.ulps:
        info = torch.finfo(TORCH[gpu.dtype])
        with np.errstate(all="ignore"):
            _, exponent = np.frexp(np.maximum(abs(x), max(case.scale, info.tiny)))
            close = abs(x - y) <= case.ulps * np.ldexp(info.eps, exponent - 1)
        same |= close & np.isfinite(x) & ((x != 0) | (y != 0))  # two zeros must have one sign
    return same
