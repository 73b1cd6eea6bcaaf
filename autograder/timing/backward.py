"""A forward and a backward pass as one call, which can be checked and timed like any other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from autograder.emulator.tensors import map_tensors, tensors_in


@dataclass(frozen=True)
class WithBackward:
    """Takes `function`'s arguments, then its result's gradient. Returns results, then gradients."""

    function: Callable[..., Any]
    positions: Collection[int]  # of the arguments to differentiate by
    between: Callable[[Any], None] = lambda result: None  # told of the forward pass's result

    def __call__(self, *args: Any) -> tuple[Any, ...]:
        *inputs, upstream = args
        for position in self.positions:
            inputs[position] = map_tensors(_leaf, inputs[position])
        result = self.function(*inputs)
        self.between(result)
        gradients = backward(result, upstream, inputs)
        return (*map_tensors(torch.Tensor.detach, as_tuple(result)), *gradients)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def backward(result: Any, upstream: Any, inputs: Sequence[Any], keep: bool = False) -> Any:
    """The gradient of each input that requires one. All are None if the result is malformed."""
    leaves = tuple(tensor for tensor in tensors_in(inputs) if tensor.requires_grad)
    results, upstream = as_tuple(result), as_tuple(upstream)
    pairs = [pair for pair in zip(results, upstream, strict=False) if pair[1] is not None]
    if not pairs or any(getattr(y, "shape", None) != dy.shape for y, dy in pairs):
        return (None,) * len(leaves)
    if not all(y.requires_grad for y, _ in pairs):
        raise RuntimeError(
            "the result has no grad_fn, so autograd cannot reach a backward pass. "
            "Return what your autograd function's `.apply` returns"
        )
    # `torch.autograd.grad` would turn torch's function modes off, and use another thread.
    with torch.autograd.set_multithreading_enabled(False):
        return torch.autograd.Variable._execution_engine.run_backward(
            *zip(*pairs, strict=True), keep, False, leaves, True, accumulate_grad=False
        )


def _leaf(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().requires_grad_(tensor.is_floating_point())
