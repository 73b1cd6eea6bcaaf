"""Timers. They answer, so that a script goes on, but they say that their answers mean nothing."""

import functools
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import triton.testing

NOTE = "Note: the GPU is emulated, so times are meaningless. A benchmarked function runs once."
_SHORTEST_MS = 1e-3  # scripts divide by their times


def milliseconds(start: float, end: float) -> float:
    _say_once()
    return max(_SHORTEST_MS, (end - start) * 1000)


@functools.cache
def _say_once() -> None:
    print(NOTE, file=sys.stderr, flush=True)


def time_once(fn: Callable[[], Any]) -> float:
    start = time.perf_counter()
    fn()
    return milliseconds(start, time.perf_counter())


def profile_on_the_cpu(init: Callable[..., None]) -> Callable[..., None]:
    """For `torch.autograd.profiler.profile.__init__`: there is no GPU activity to record."""

    @functools.wraps(init)
    def wrapper(profile: Any, *args: Any, **kwargs: Any) -> None:
        _say_once()
        kwargs.pop("use_cuda", None)
        init(profile, *args, **{**kwargs, "use_device": None, "use_cpu": True})

    return wrapper


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    for tensor in grad_to_none or ():
        tensor.grad = None
    return triton.testing._summarize_statistics([time_once(fn)], quantiles, return_mode)


def do_bench_cudagraph(fn: Callable[[], Any], rep: float = 20, *args: Any, **kwargs: Any) -> Any:
    return do_bench(fn, 0, rep, *args, **kwargs)
