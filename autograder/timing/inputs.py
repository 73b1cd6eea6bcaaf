"""The inputs of a graded timing, which the judge and the worker each make from the same seeds."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import torch

from autograder.sandbox.values import Random
from autograder.timing.sampler import count_copies


class Inputs:
    """The arguments of timed calls, with several copies on the GPU of each Random."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        drawn = [item for item in inputs if isinstance(item, Random)]
        count = count_copies(sum(math.prod(item.shape) * item.dtype.itemsize for item in drawn))
        self._copies = deque([_allocate(item) for item in inputs] for _ in range(count))

    def draw(self, seed: int) -> list[Any]:
        """Standard normal values, the same in any process on this card; for a mask, their signs."""
        self._copies.rotate()
        generator = torch.Generator("cuda").manual_seed(seed)
        for tensor in self._copies[0]:
            if not isinstance(tensor, torch.Tensor):
                continue
            if tensor.is_floating_point() and tensor.element_size() > 1:
                tensor.normal_(generator=generator)
            else:
                values = torch.randn(tensor.shape, generator=generator, device="cuda")
                tensor.copy_(values if tensor.is_floating_point() else values > 0)
        return self._copies[0]


def _allocate(item: Any) -> Any:
    if isinstance(item, Random):
        return torch.empty(item.shape, dtype=item.dtype, device="cuda")
    return item
