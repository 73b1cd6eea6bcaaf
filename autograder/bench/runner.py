"""One `autograder bench`: measure each benchmark in a child, then show and save it."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from triton.runtime.cache import triton_key

from autograder.bench import Benchmark, load, nsight, plots, tables
from autograder.bench.isolate import Steps, isolated
from autograder.bench.measure import Bench, Function, measure_roofline
from autograder.bench.results import Reason, Roofline, Untimed, label_for, size_text
from autograder.bench.sweep import sweeps
from autograder.course.layout import Assignment
from autograder.errors import GraderError
from autograder.files import make_folder, write_atomically
from autograder.grades.terminal import console
from autograder.text import clip, printable

T = TypeVar("T")

_QUIET_SECONDS = 4.0


@dataclass(frozen=True)
class BenchPlan:
    assignment: Assignment
    folder: Path  # holds the kernel files
    out: Path
    sweep: bool
    compiled: bool
    profile: bool = False


class BenchRunner:
    def __init__(self, plan: BenchPlan) -> None:
        self._plan = plan
        self._console = console()
        if not self._console.is_terminal:
            self._console.width = 160  # a log has room for every column
        self._last_word = time.monotonic()

    def all(self, benchmarks: Sequence[Benchmark]) -> None:
        if self._plan.profile:
            nsight.program()
        card = isolated(lambda steps: measure_roofline(), self._progress)
        if card is None:
            raise GraderError(
                "Timing needs an NVIDIA GPU, and torch sees none here. docs/setup.md says how to "
                "reach one, and `make test` checks your kernels without one."
            )
        make_folder(self._plan.out)
        self._say(tables.card_line(card))
        self._warm_up()
        idle = [benchmark.task for benchmark in benchmarks if not self._one(benchmark, card)]
        if idle:
            self._say(f"Not started, so not timed: {', '.join(dict.fromkeys(idle))}.")
        if len(idle) < len(benchmarks):
            self._say(f"The CSV files and plots are in {self._plan.out}.")

    def _warm_up(self) -> None:
        """Once, rather than in each child."""
        triton_key()
        if self._plan.compiled:
            os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # a pool is slow to start
            __import__("torch._dynamo")

    def _one(self, benchmark: Benchmark, card: Roofline) -> bool:
        """Returns whether the task is started."""
        rows = self._measure(benchmark, partial(Bench.rows, compiled=self._plan.compiled))
        self._remove(benchmark.name)
        self._remove(f"{benchmark.name}_launches")
        if isinstance(rows, Untimed):
            if rows.reason != Reason.NOT_STARTED:
                self._complain(benchmark.name, rows)
            return rows.reason != Reason.NOT_STARTED
        self._console.print(tables.times_table(benchmark, rows, card))
        for line in tables.explanations(rows):
            self._say(line)
        mine = [row.mine for row in rows]
        if Untimed(Reason.WRONG) in mine:
            command = f"make test HW={self._plan.assignment.name} TASK={benchmark.task}"
            self._say(f"A wrong result gets no time. To see what is wrong: {command}")
        self._save(f"{benchmark.name}.csv", tables.times_csv(benchmark, rows, card))
        if any(isinstance(time, float) for time in mine):
            self._save(f"{benchmark.name}.png", plots.times_plot(benchmark, rows, card))
            self._save(f"{benchmark.name}_launches.csv", tables.launches_csv(rows, card))
            if self._plan.profile:
                self._profile(benchmark)
            if self._plan.sweep:
                self._sweep(benchmark, card)
        return True

    def _profile(self, benchmark: Benchmark) -> None:
        name, size = benchmark.name + nsight.SUFFIX, size_text(nsight.profiled_size(benchmark))
        report = nsight.profile(self._plan.assignment, benchmark, self._plan.folder)
        if isinstance(report, Untimed):
            return self._complain(name, report)
        self._save(name, report)
        self._say(f"Profiled one call at {size}. Open {name} in Nsight Compute.\n")

    def _sweep(self, benchmark: Benchmark, card: Roofline) -> None:
        found, name = self._measure(benchmark, sweeps), f"{benchmark.name}_sweep"
        self._remove(name)
        if isinstance(found, Untimed):
            self._complain(name, found)
            return
        self._say("\n".join(tables.sweep_lines(found)) + "\n")
        self._save(f"{name}.csv", tables.sweep_csv(found, card))
        self._save(f"{name}.png", plots.sweep_plot(benchmark, found, card))

    def _measure(self, benchmark: Benchmark, job: Callable[[Bench, Function], T]) -> T | Untimed:
        plan = self._plan
        task = next((task for task in plan.assignment.tasks if task.id == benchmark.task), None)
        exact, file = (not task.tf32, task.file) if task else (False, "")

        def with_function(bench: Bench) -> T:
            torch.set_float32_matmul_precision("highest" if exact else "high")
            return job(bench, load.entry_point(plan.assignment, benchmark, plan.folder))

        def work(steps: Steps) -> T | Untimed:
            bench = Bench(benchmark, plan.folder, steps, label_for(file))
            return bench.step("loading", partial(with_function, bench))

        return isolated(work, self._progress)

    def _progress(self, step: str) -> None:
        if time.monotonic() > self._last_word + _QUIET_SECONDS:
            self._say(f"… {step}", "dim")

    def _complain(self, name: str, failed: Untimed) -> None:
        self._say(f"{name}: {failed.reason.value}. {clip(failed.detail, 600)}")

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(printable(text), style=style, soft_wrap=True)
        self._last_word = time.monotonic()

    def _save(self, name: str, content: str | bytes) -> None:
        write_atomically(self._plan.out / name, content)

    def _remove(self, name: str) -> None:
        for suffix in (".csv", ".png"):
            (self._plan.out / f"{name}{suffix}").unlink(missing_ok=True)
