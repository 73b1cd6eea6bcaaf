"""How long torch should take for a timed shape, from its bytes and its products."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from autograder.emulator.cards import Card


@dataclass(frozen=True)
class Products:
    flops: float = 0.0
    bits: int = 16  # of an operand
    is_attention: bool = False

    def microseconds(self, card: Card) -> float:
        """Torch's flash back end does not use Hopper's own instructions."""
        share = 0.76 if not self.is_attention else 0.36 if card.arch >= 90 else 0.6
        return self.flops / (share * card.float16_tflops * 1e6 * 16 / self.bits)


def products_of(baseline: Callable[..., Any], args: Sequence[Any], backward: bool) -> Products:
    """`args` are meta tensors, on which nothing is computed."""
    with contextlib.suppress(Exception), (counter := _Counter(3 if backward else 1)):
        baseline(*args)
    return counter.products


class _Counter(TorchFunctionMode):
    def __init__(self, passes: int) -> None:
        super().__init__()
        self.products, self._passes = Products(), passes

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", "").strip("_"), kwargs or {}
        if name == "scaled_dot_product_attention":
            (q, k), causal = args[:2], kwargs.get("is_causal", False)
            self._add(q, (2 if causal else 4) * q.numel() * k.shape[-2], is_attention=True)
            return q.new_empty(q.shape)
        result = func(*args, **kwargs)
        if name in ("matmul", "mm", "bmm", "linear"):
            self._add(args[0], 2 * result.numel() * args[0].shape[-1], is_attention=False)
        return result

    def _add(self, operand: torch.Tensor, flops: float, is_attention: bool) -> None:
        total = self.products.flops + self._passes * flops
        self.products = Products(total, 8 * operand.element_size(), is_attention)
