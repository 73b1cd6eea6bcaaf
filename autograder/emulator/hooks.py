"""Hooks into Triton's runtime, on a real GPU or the emulator: compiling, tuning, launching."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import triton
from triton.compiler import CompiledKernel
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from autograder.emulator.tensors import tensor_behind, unobserved


@dataclass(frozen=True)
class KernelCall:
    function: JITFunction
    grid: tuple[int, ...]
    stream: int
    args: tuple[Any, ...]

    def values(self) -> Iterator[Any]:
        pending = list(self.args)
        while pending:
            value = pending.pop()
            if isinstance(value, tuple):
                pending.extend(value)
            else:
                yield tensor_behind(value)


class Observer:
    """Told of what Triton does. Override what you need: by default each method does nothing."""

    tunes_for_speed = False  # whether autotuning really times its configurations
    configuration = 0  # otherwise, which of the different ones wins
    tells_options_apart = False  # whether other warps or stages make a different one
    trial_runs = 1  # and how many of them are tried

    def calling(self, kernel: JITFunction) -> None:
        """`kernel[grid](...)` was called, and nothing is compiled yet. Raise to refuse it."""

    def compiling(self) -> AbstractContextManager[None]:
        return nullcontext()

    def launching(self, call: KernelCall) -> AbstractContextManager[None]:
        return nullcontext()

    def autotuning(self) -> AbstractContextManager[None]:
        """Around the trial run of one configuration."""
        return nullcontext()

    def tuned(self, configurations: int, chosen: triton.Config | None) -> None:
        """An autotuned kernel was called, and has this many different configurations."""

    def program_finished(self, accesses: int) -> None:
        """On the emulator only. `accesses` counts its loads, stores and atomics."""


def install(observer: Observer, kernel_class: Any = CompiledKernel) -> None:
    """Report to `observer` from now on. `kernel_class` is what `triton.compiler.compile` makes."""
    triton.knobs.runtime.interpret = False  # whatever TRITON_INTERPRET the user's file sets
    triton.compiler.compile = _within(observer.compiling, triton.compiler.compile)
    _watch_launches(observer, kernel_class)
    _watch_autotuning(observer)
    run = _within(unobserved, JITFunction.run)

    def observed_run(function: JITFunction, *args: Any, **kwargs: Any) -> Any:
        observer.calling(function)
        return run(function, *args, **kwargs)

    JITFunction.run = observed_run


def _within(context: Callable[[], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return function(*args, **kwargs)

    return wrapper


def _watch_launches(observer: Observer, kernel_class: Any) -> None:
    """Every launch ends in the compiled kernel's `run`, also one that bypasses JITFunction."""
    launcher_of, load = kernel_class.run.fget, kernel_class._init_handles

    def load_once(kernel: Any) -> None:
        if kernel.module is None:
            with observer.compiling():  # it may build a C extension
                load(kernel)

    def watched_launcher(kernel: Any) -> Callable[..., None]:
        launcher = launcher_of(kernel)

        def launch(*args: Any) -> None:
            grid = tuple(map(operator.index, args[:3]))  # NumPy's and torch's integers count
            call = KernelCall(kernel.src.fn, grid, args[3], args[9:])
            with unobserved(), observer.launching(call):
                launcher(*grid, *args[3:])

        return launch

    kernel_class.run, kernel_class._init_handles = property(watched_launcher), load_once


def _watch_autotuning(observer: Observer) -> None:
    """Unless speed is being judged, the observer's choice wins if it fits, on any machine.

    It still gets one trial run, as under real tuning, which shows a missing `reset_to_zero`.
    """
    run, bench, prune = Autotuner.run, Autotuner._bench, Autotuner.prune_configs

    def meaning(config: Any) -> str:
        return str(config) if observer.tells_options_apart else _meaning(config)

    def observed_run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        tuner.cache_results = False  # made-up times must not reach Triton's cache on disk
        if getattr(tuner, "_choice", 0) != observer.configuration:
            tuner.cache.clear()
        tuner._choice = observer.configuration
        try:
            return run(tuner, *args, **kwargs)
        finally:
            observer.tuned(getattr(tuner, "_different", 1), getattr(tuner, "best_config", None))

    def in_order(tuner: Any, kwargs: dict[str, Any]) -> Any:
        configs = prune(tuner, kwargs)
        if _is_fixed(kwargs.get("grid")):  # then it must cover the input with the smallest tiles
            configs = sorted(configs, key=_tile_size)
        different = list(dict.fromkeys(map(meaning, configs)))
        tuner._different, tuner._fitted = len(different), set()
        chosen = different[observer.configuration % len(different)]
        return sorted(configs, key=lambda config: meaning(config) != chosen)

    def run_once(kernel_call: Callable[[], None], quantiles: Any) -> list[float]:
        kernel_call()
        return [0.0] * 3

    def first_that_fits(tuner: Any, *args: Any, config: Any, **kwargs: Any) -> Any:
        if observer.tunes_for_speed:
            return bench(tuner, *args, config=config, **kwargs)
        if meaning(config) in tuner._fitted or len(tuner._fitted) >= observer.trial_runs:
            return [1.0] * 3
        tuner.do_bench = run_once
        try:
            times = bench(tuner, *args, config=config, **kwargs)
        finally:
            del tuner.do_bench
        if times[0] == 0:
            tuner._fitted.add(meaning(config))
        return times

    Autotuner.run = observed_run
    Autotuner._bench = _within(observer.autotuning, first_that_fits)
    Autotuner.prune_configs = in_order


def _meaning(config: Any) -> str:
    """Warps and stages change no value, but a count of warps that is no power of two is refused."""
    return repr((sorted(config.kwargs.items()), config.pre_hook, bin(config.num_warps).count("1")))


def _is_fixed(grid: Any) -> bool:
    try:
        return not callable(grid) or bool(grid({}))
    except Exception:
        return False


def _tile_size(config: Any) -> int:
    return math.prod(value for value in config.kwargs.values() if type(value) is int)
