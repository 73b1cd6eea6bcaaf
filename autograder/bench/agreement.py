"""A quick check of a result before it is timed. The tests are far stricter."""

from collections.abc import Callable
from typing import Any

import torch

from autograder.bench import Benchmark, Size
from autograder.bench.results import dimensions
from autograder.emulator.poison import PoisonAllocations


def arguments(benchmark: Benchmark, size: Size) -> tuple[Any, ...]:
    """The same values each time, so that nothing that a kernel did to the last ones matters."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        return tuple(benchmark.inputs(*dimensions(size)))


def is_right(benchmark: Benchmark, size: Size, function: Callable[..., Any]) -> bool:
    if benchmark.check:
        args = arguments(benchmark, size)
        return bool(benchmark.check(function(*args), *args))
    expected = _outcome(benchmark.baseline, arguments(benchmark, size))
    return agree(_outcome(function, arguments(benchmark, size)), expected, benchmark.tolerance)


def agree(result: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple | list):
        if not isinstance(result, tuple | list) or len(result) != len(expected):
            return False
        return all(agree(*pair, tolerance) for pair in zip(result, expected, strict=True))
    if not isinstance(expected, torch.Tensor):
        return bool(result == expected)
    if not isinstance(result, torch.Tensor) or result.shape != expected.shape:
        return False
    if not expected.is_floating_point():
        return torch.equal(result, expected)
    largest = float(expected.detach().float().nan_to_num(0, 0, 0).abs_().max())
    return torch.allclose(result.float(), expected.float(), rtol=0, atol=tolerance * largest)


def poisoned(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with poison in each `torch.empty`.

    The allocator would hand it the last right answer, so a kernel that skips cells would pass.
    """

    def call(*args: Any) -> Any:
        with PoisonAllocations():
            return function(*args)

    return call


def _outcome(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """A function that returns nothing works in place."""
    result = function(*args)
    return args if result is None else result
