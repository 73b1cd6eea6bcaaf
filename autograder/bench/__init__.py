"""The vocabulary in which an assignment's benchmarks.py lists its `BENCHMARKS`.

    BENCHMARKS = [
        Benchmark("scale", lambda n: (torch.randn(n), 2.0), torch.mul),
        Benchmark("row_max", matrix, lambda x: x.amax(1), [(4096, n) for n in powers(8, 14)],
                  axis="rows × columns"),
    ]

The modules beside this one measure and draw them.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

__all__ = ["Benchmark", "own", "powers"]

Size = int | tuple[int, ...]


def powers(first: int, last: int, step: int = 1) -> tuple[int, ...]:
    """2**first to 2**last."""
    return tuple(2**exponent for exponent in range(first, last + 1, step))


@dataclass(frozen=True)
class Benchmark:
    task: str
    """The id of the task whose entry point is timed."""

    inputs: Callable[..., Sequence[Any]]
    """From a size (a tuple is unpacked) to the arguments. Tensors are made on the GPU, seeded."""

    baseline: Callable[..., Any]
    """The same job in torch, on the same arguments. It also gives the expected result."""

    sizes: Sequence[Size] = powers(14, 26, 3)
    axis: str = "elements"
    """What a size counts."""

    flops: Callable[..., float] | None = None
    """From a size to the matrix-product operations. Then rates are in TFLOP/s; otherwise in GB/s,
    counting each input and output once."""

    peers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Other ways to do the job, such as an unfused one, by name."""

    tolerance: float = 1e-3
    """A result gets a time if it is within this share of the baseline's largest magnitude.
    Integers must be equal."""

    check: Callable[..., bool] | None = None
    """`check(result, *arguments)` replaces that comparison, where results may rightly differ."""

    baseline_name: str = "torch"
    variant: str = ""
    """Tells a task's benchmarks apart, if it has several."""

    function: Callable[..., Any] | None = None
    """What to time, for given code that is no task's entry point. Then `task` is just a name."""

    backward: Sequence[int] = ()
    """The positions of arguments to differentiate by. Then `inputs` ends with the result's
    gradient, and every function is timed with its backward pass."""

    @property
    def name(self) -> str:
        return f"{self.task}_{self.variant}" if self.variant else self.task


def own(module: str, function: str) -> Callable[..., Any]:
    """A function from the files that are being timed, for use in a peer."""

    def call(*args: Any) -> Any:
        return getattr(importlib.import_module(module), function)(*args)

    return call
