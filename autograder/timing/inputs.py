"""The inputs of a graded timing, which the judge and the worker each make from the same seeds."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from autograder.emulator.tensors import copy_with_layout, raw, tensors_in
from autograder.sandbox.values import Random
from autograder.timing.sampler import count_copies


class Inputs:
    """The arguments of timed calls, with several copies on the GPU of each tensor and Random."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self._inputs = map_leaves(_on_gpu, inputs)
        first = map_leaves(_allocate, self._inputs)
        count = count_copies(sum(len(raw(tensor)) for tensor in tensors_in(first)))
        self._copies = deque(
            [first, *(map_leaves(_allocate, self._inputs) for _ in range(1, count))]
        )

    def draw(self, seed: int) -> Sequence[Any]:
        """New values, the same in any process on this card. A given tensor gets its own again."""
        self._copies.rotate()
        generator = torch.Generator("cuda").manual_seed(seed)
        for item, tensor in zip(leaves(self._inputs), leaves(self._copies[0]), strict=True):
            if isinstance(item, torch.Tensor):
                raw(tensor).copy_(raw(item))
            elif isinstance(item, Random):
                _fill(tensor, item.high, generator)
        return self._copies[0]


def leaves(value: Any) -> Iterator[Any]:
    if _is_nested(value):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if _is_nested(value):
        return tuple(map_leaves(function, item) for item in value)
    return function(value)


def empty(item: Random, device: str) -> torch.Tensor:
    if item.strides:
        return torch.empty_strided(item.shape, item.strides, dtype=item.dtype, device=device)
    return torch.empty(item.shape, dtype=item.dtype, device=device)


def _is_nested(value: Any) -> bool:
    return isinstance(value, tuple | list) and not isinstance(value, torch.Size)


def _on_gpu(item: Any) -> Any:
    return copy_with_layout(item, "cuda") if isinstance(item, torch.Tensor) else item


def _allocate(item: Any) -> Any:
    return empty(item, "cuda") if isinstance(item, Random) else _on_gpu(item)


def _fill(tensor: torch.Tensor, high: int, generator: torch.Generator) -> None:
    """Standard normal values, or whole numbers below `high`. A mask gets the values' signs."""
    if 0 in tensor.stride():  # expanded, so each cell is filled once
        tensor = tensor[tuple(slice(None) if stride else slice(1) for stride in tensor.stride())]
    if high:
        tensor.copy_(torch.randint(high, tensor.shape, generator=generator, device="cuda"))
    elif tensor.is_floating_point() and tensor.element_size() > 1:
        tensor.normal_(generator=generator)
    else:
        values = torch.randn(tensor.shape, generator=generator, device="cuda")
        tensor.copy_(values if tensor.is_floating_point() else values > 0)
