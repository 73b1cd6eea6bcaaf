"""The card's roofline, and one benchmark's times across its sizes. This runs in the child."""

import linecache
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import torch

from autograder.bench import Benchmark, Size
from autograder.bench.agreement import arguments, is_right, poisoned
from autograder.bench.isolate import ProcessUnusable, Steps
from autograder.bench.launches import resources
from autograder.bench.results import (
    MINE,
    Cost,
    Reason,
    Roofline,
    SizeResult,
    Untimed,
    dimensions,
    size_text,
)
from autograder.emulator.journal import Journal
from autograder.emulator.tensors import tensors_in
from autograder.timing import sampler
from autograder.timing.backward import WithBackward
from autograder.timing.gpu import is_too_old
from autograder.timing.stopwatch import Stopwatch
from autograder.worker.exceptions import explain
from autograder.worker.native.build import Refused

T = TypeVar("T")
Function = Callable[..., Any]

_REASONS = {
    "not_started": Reason.NOT_STARTED,
    "too_large": Reason.TOO_LARGE,
    "compile": Reason.COMPILE,
    "nvcc": Reason.COMPILE,
    "resources": Reason.RESOURCES,
    "illegal_access": Reason.ILLEGAL_ACCESS,
    "out_of_bounds": Reason.ILLEGAL_ACCESS,
}


def measure_roofline() -> Roofline | None:
    if not torch.cuda.is_available():
        return None
    stopwatch = Stopwatch()
    torch.set_float32_matmul_precision("high")
    side = 8192 if torch.cuda.mem_get_info()[0] > 8 << 30 and not is_too_old() else 4096

    def tflops(dtype: torch.dtype) -> float:
        a = torch.randn(side, side, device="cuda", dtype=dtype)
        return 2 * side**3 / stopwatch.typical(lambda: a @ a) / 1e6

    gbps = stopwatch.copy_bandwidth() / 1e3
    peaks = tflops(torch.float16), tflops(torch.float32)
    return Roofline(torch.cuda.get_device_name(), gbps, *peaks, is_too_old())


def time_all(
    stopwatch: Stopwatch, benchmark: Benchmark, size: Size, functions: Mapping[str, Function]
) -> dict[str, float]:
    """Microseconds for each function, measured as a grade's are."""
    copies = [arguments(benchmark, size)]
    count = sampler.count_copies(sum(map(_bytes, tensors_in(copies))))
    copies += [arguments(benchmark, size) for _ in range(count - 1)]

    def timer(function: Function, number: int) -> float:
        call = partial(function, *copies[number % count])
        return stopwatch.time(call, backward=bool(benchmark.backward))[0]

    timers = [partial(timer, function) for function in functions.values()]
    slowest = max(each(0) for each in timers)  # which also lets each allocate its result
    return dict(zip(functions, sampler.sample(sampler.count_rounds(slowest), timers), strict=True))


class Bench:
    """Checks and times functions on one benchmark's inputs."""

    def __init__(self, benchmark: Benchmark, folder: Path, steps: Steps, label: str = MINE) -> None:
        self.benchmark = benchmark
        self.steps = steps
        self._folder = folder
        self._label = label

    @cached_property
    def _stopwatch(self) -> Stopwatch:
        return Stopwatch()

    def attempt(self, action: Callable[[], T]) -> T | Untimed:
        try:
            return action()
        except (Exception, SystemExit) as error:
            failed = self._explain(error)
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except RuntimeError:
            raise ProcessUnusable(failed) from None
        return failed

    def step(self, name: str, action: Callable[[], T], seconds: float | None = None) -> T | Untimed:
        label = f"{self.benchmark.name}: {name}"
        return self.steps.run(label, partial(self.attempt, action), seconds)

    def fault(self, size: Size, function: Function) -> Untimed | None:
        return None if is_right(self.benchmark, size, function) else Untimed(Reason.WRONG)

    def times(self, size: Size, functions: Mapping[str, Function]) -> dict[str, float]:
        return time_all(self._stopwatch, self.benchmark, size, functions)

    def rows(self, function: Function, compiled: bool) -> list[SizeResult] | Untimed:
        rows = []
        for size in self.benchmark.sizes:
            row = self.step(size_text(size), partial(self._row, size, function, compiled))
            if isinstance(row, Untimed):
                if row.reason == Reason.NOT_STARTED:
                    return row
                row = SizeResult(size, Cost(0), {self._label: row})
            rows.append(row)
        return rows

    def _row(self, size: Size, function: Function, compiled: bool) -> SizeResult | Untimed:
        benchmark, mine = self.benchmark, self._label
        functions = {mine: function, benchmark.baseline_name: benchmark.baseline, **benchmark.peers}
        if compiled:
            torch.compiler.reset()  # or it stops recompiling after a few sizes
            functions["torch.compile"] = torch_compiled(benchmark.baseline)
        faults = {}
        work = self.attempt(partial(self._work, size, benchmark.baseline))
        if isinstance(work, Untimed):
            if not is_too_old() or work.reason != Reason.ERROR:
                return work
            detail = "It does not run on this card, so no result is checked. `make test` does that."
            faults[benchmark.baseline_name] = Untimed(Reason.ERROR, detail)
            work = self._work(size, function)
        for name, each in functions.items():
            if name == benchmark.baseline_name:
                continue
            check = partial(self.fault, size, poisoned(each) if name == mine else each)
            if benchmark.baseline_name in faults:
                check = partial(self._runs, size, each)
            if fault := self.step(f"{size_text(size)}, {name}", check):
                if name == mine and fault.reason == Reason.NOT_STARTED:
                    return fault
                faults[name] = fault
        times = self.times(size, {name: f for name, f in functions.items() if name not in faults})
        used = () if mine in faults else resources(partial(function, *arguments(benchmark, size)))
        cells = {name: faults.get(name) or times[name] for name in functions}
        return SizeResult(size, work, cells, used)

    def _runs(self, size: Size, function: Function) -> Untimed | None:
        function(*arguments(self.benchmark, size))
        return None

    def _work(self, size: Size, function: Function) -> Cost:
        args = arguments(self.benchmark, size)
        tensors = list(tensors_in((args, function(*args))))
        flops = self.benchmark.flops(*dimensions(size)) if self.benchmark.flops else 0
        return Cost(sum(map(_bytes, tensors)), flops, tensors[0].dtype == torch.float32)

    def _explain(self, error: BaseException) -> Untimed:
        journal = Journal(str(self._folder))
        finding = error.finding if isinstance(error, Refused) else explain(error, journal)
        if "raise NotImplementedError" in linecache.getline(
            str(self._folder / finding.file), finding.line
        ):
            return Untimed(Reason.NOT_STARTED)  # in a kernel, where it is the compiler that objects
        place = f"{finding.file}:{finding.line}: " if finding.file else ""
        detail = "" if finding.kind in ("not_started", "too_large") else place + finding.message
        return Untimed(_REASONS.get(finding.kind, Reason.ERROR), detail)


def torch_compiled(baseline: Function) -> Function:
    if isinstance(baseline, WithBackward):
        return replace(baseline, function=torch_compiled(baseline.function))
    return torch.compile(baseline, dynamic=False)


def _bytes(tensor: torch.Tensor) -> int:
    if tensor.layout != torch.strided:
        return tensor.values().nbytes
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())  # a broadcast is read once
