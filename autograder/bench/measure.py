"""The card's roofline, and one benchmark's times across its sizes. This runs in the child."""

import linecache
import statistics
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import torch

from autograder.bench import Benchmark, Size
from autograder.bench.agreement import arguments, is_right, poisoned
from autograder.bench.isolate import Ruined, Steps
from autograder.bench.results import (
    MINE,
    NOT_STARTED,
    TOO_LARGE,
    WRONG,
    Card,
    Failed,
    Row,
    Work,
    dimensions,
    size_text,
)
from autograder.stopwatch import Stopwatch
from autograder.wire import tensors_in
from autograder.worker.exceptions import explain
from autograder.worker.journal import Journal

T = TypeVar("T")
Function = Callable[..., Any]

_MOST_ROUNDS, _FEWEST_ROUNDS, _MICROSECONDS_PER_SIZE = 21, 5, 100_000
_REASONS = {
    "not_started": NOT_STARTED,
    "too_large": TOO_LARGE,
    "compile": "does not compile",
    "resources": "does not fit",
    "illegal_access": "illegal access",
    "out_of_bounds": "illegal access",
}


def measure_card() -> Card | None:
    if not torch.cuda.is_available():
        return None
    stopwatch = Stopwatch()
    torch.set_float32_matmul_precision("high")
    side = 8192 if torch.cuda.mem_get_info()[0] > 8 << 30 else 4096

    def tflops(dtype: torch.dtype) -> float:
        a = torch.randn(side, side, device="cuda", dtype=dtype)
        return 2 * side**3 / stopwatch.median(lambda: a @ a, rounds=7) / 1e6

    gbps = stopwatch.copy_bandwidth() / 1e3
    return Card(torch.cuda.get_device_name(), gbps, tflops(torch.float16), tflops(torch.float32))


class Bench:
    """Checks and times functions on one benchmark's inputs."""

    def __init__(self, benchmark: Benchmark, folder: Path, steps: Steps) -> None:
        self.benchmark = benchmark
        self.steps = steps
        self._folder = folder

    @cached_property
    def _stopwatch(self) -> Stopwatch:
        return Stopwatch()

    def attempt(self, action: Callable[[], T]) -> T | Failed:
        try:
            return action()
        except (Exception, SystemExit) as error:
            failed = self._explain(error)
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except RuntimeError:
            raise Ruined(failed) from None
        return failed

    def step(self, name: str, action: Callable[[], T], seconds: float | None = None) -> T | Failed:
        label = f"{self.benchmark.name}: {name}"
        return self.steps.run(label, partial(self.attempt, action), seconds)

    def fault(self, size: Size, function: Function) -> Failed | None:
        return None if is_right(self.benchmark, size, function) else Failed(WRONG)

    def times(self, size: Size, functions: Mapping[str, Function]) -> dict[str, float]:
        """Medians, taken turn about so that a drifting clock treats all alike."""
        args = arguments(self.benchmark, size)

        def one_round() -> list[float]:
            return [self._stopwatch.time(partial(each, *args))[0] for each in functions.values()]

        count = int(_MICROSECONDS_PER_SIZE / sum(one_round()))
        rounds = [one_round() for _ in range(max(_FEWEST_ROUNDS, min(_MOST_ROUNDS, count)))]
        return dict(zip(functions, map(statistics.median, zip(*rounds, strict=True)), strict=True))

    def rows(self, function: Function, compiled: bool) -> list[Row] | Failed:
        rows = []
        for size in self.benchmark.sizes:
            row = self.step(size_text(size), partial(self._row, size, function, compiled))
            if isinstance(row, Failed):
                if row.reason == NOT_STARTED:
                    return row
                row = Row(size, Work(0), {MINE: row})
            rows.append(row)
        return rows

    def _row(self, size: Size, function: Function, compiled: bool) -> Row | Failed:
        benchmark = self.benchmark
        work = self._work(size)
        functions = {MINE: function, benchmark.baseline_name: benchmark.baseline, **benchmark.peers}
        if compiled:
            torch.compiler.reset()  # or it stops recompiling after a few sizes
            functions["torch.compile"] = torch.compile(benchmark.baseline, dynamic=False)
        faults = {}
        for name, each in functions.items():
            if name == benchmark.baseline_name:
                continue
            check = partial(self.fault, size, poisoned(each) if name == MINE else each)
            if fault := self.step(f"{size_text(size)}, {name}", check):
                if name == MINE and fault.reason == NOT_STARTED:
                    return fault
                faults[name] = fault
        times = self.times(size, {name: f for name, f in functions.items() if name not in faults})
        return Row(size, work, {name: faults.get(name) or times[name] for name in functions})

    def _work(self, size: Size) -> Work:
        args = arguments(self.benchmark, size)
        tensors = list(tensors_in((args, self.benchmark.baseline(*args))))
        flops = self.benchmark.flops(*dimensions(size)) if self.benchmark.flops else 0
        return Work(sum(map(_bytes, tensors)), flops, tensors[0].dtype == torch.float32)

    def _explain(self, error: BaseException) -> Failed:
        finding = explain(error, Journal(str(self._folder)))
        if "raise NotImplementedError" in linecache.getline(
            str(self._folder / finding.file), finding.line
        ):
            return Failed(NOT_STARTED)  # in a kernel, where it is the compiler that objects
        place = f"{finding.file}:{finding.line}: " if finding.file else ""
        detail = "" if finding.kind in ("not_started", "too_large") else place + finding.message
        return Failed(_REASONS.get(finding.kind, "error"), detail)


def _bytes(tensor: torch.Tensor) -> int:
    if tensor.layout != torch.strided:
        return tensor.values().nbytes
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())  # a broadcast is read once
