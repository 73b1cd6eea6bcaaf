"""Install the emulator, and run each launch in the interpreter, one program after another.

journal = Journal(folder_with_the_users_files)
emulator = Emulator(journal)
emulator.install()
with emulator.running():
    ...  # code written for a GPU; journal.faults then has what went wrong
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from autograder.emulator import compiler, devices, hooks, language, torch_cuda
from autograder.emulator.cards import A100, LARGEST_GRID, Card
from autograder.emulator.coverage import Coverage
from autograder.emulator.exceptions import explain
from autograder.emulator.findings import Finding, Launch
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.memory import Memory
from autograder.emulator.metering import Probe
from autograder.emulator.poison import PoisonAllocations
from autograder.emulator.policy import Policy
from autograder.emulator.profiling import Profiler, Profiles
from autograder.emulator.spot_check import SpotCheck
from autograder.emulator.tensors import tensor_behind
from autograder.emulator.trace import Trace
from autograder.emulator.wraps import WatchingIntegers


def warm_up() -> None:
    """Do once, before forking, what each process would otherwise do at its first launch."""
    with language.interpreted():
        compiler.ptx_version(A100)


class Emulator:
    def __init__(
        self,
        journal: Journal,
        card: Card = A100,
        policy: Policy | None = None,
        observer: hooks.Observer | None = None,
    ) -> None:
        self.trace: Trace | None = None  # told of every access
        self._journal = journal
        self._card = card
        self._policy = policy or Policy()
        self._observer = observer or hooks.Observer()
        self._builder: Any = interpreter.interpreter_builder

    def install(self) -> None:
        """Take over torch.cuda and Triton's runtime, for the rest of this process."""
        self._builder.__class__ = Memory  # Triton's language holds on to this one instance
        self._builder.configure(self._journal, self._policy)
        compiler.Kernel.interpret = self._launch
        compiler.Kernel.lenient = self._policy.debug
        torch_cuda.install(self._card)
        compiler.install(self._card)
        hooks.install(self._observer, compiler.Kernel)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Inside, tensors can be on "cuda", and fresh allocations are poisoned."""
        with devices.Devices(), PoisonAllocations():
            yield

    def probe(self, report: Callable[[Launch], None], *, whole_grid: bool) -> None:
        """From now on, measure each launch instead of checking it. Results are then garbage."""
        self._builder.__class__ = Probe
        self._builder.report, self._builder.whole_grid = report, whole_grid

    def forget_launch(self) -> None:
        """Let go of the last launch's tensors."""
        self._builder.begin_launch((1, 1, 1))

    def spot_check(self) -> Coverage:
        """From now on, check a few programs of each launch, and write nothing."""
        self._builder.__class__ = SpotCheck
        self._builder.coverage = coverage = Coverage()
        return coverage

    def profile(self) -> Profiles:
        """From now on, profile each launch into the result, and write nothing."""
        self._builder.__class__ = Profiler
        self._builder.profiles = profiles = Profiles()
        return profiles

    def experiment(self) -> None:
        """From now on, take every kernel to compile, and notice integers that wrap in a trace."""
        self._builder.__class__ = WatchingIntegers
        compiler.Kernel.compiles = False

    @contextlib.contextmanager
    def with_source(self, kernel: Any, source: str) -> Iterator[None]:
        """Inside, this is interpreted in place of the kernel's own source."""
        original = kernel.src
        language.set_source(kernel, source)
        try:
            yield
        finally:
            language.set_source(kernel, original)

    def _launch(self, kernel: Any, grid: tuple[int, ...], args: tuple[Any, ...]) -> None:
        source, self._builder.kernel = kernel.src, kernel
        for axis, (size, limit) in enumerate(zip(grid, LARGEST_GRID, strict=True)):
            if size > limit:
                message = f"Axis {axis} of the grid has {size:,} programs; CUDA allows {limit:,}."
                raise self._journal.stop("resources", message)
        if len(args) != len(source.signature):
            raise TypeError(f"the kernel takes {len(source.signature)} arguments, not {len(args)}")
        builder: Memory = self._builder
        builder.begin_launch(grid)
        builder.trace = self.trace
        watching = np.errstate(all="call", under="ignore", call=builder.on_float_error)
        with language.interpreted(), watching, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = [
                self._argument(name, kind, value)
                for (name, kind), value in zip(source.signature.items(), args, strict=True)
            ]
            run = functools.partial(self._run_program, language.as_python(source.fn), values)
            if self.trace:
                self.trace.begin_launch(source.fn.__name__, grid, builder.regions)
            try:
                builder.run_launch(source.fn.__name__, run)
            finally:
                if self.trace:
                    self.trace.end_launch()

    def _run_program(self, program: Callable[..., Any], args: list[Any]) -> None:
        try:
            program(*args)
        except Exception as error:
            raise self._blame(error) from None
        races = self._builder.races
        self._observer.program_finished(len(races.accesses) - races.starts[-1])

    def _blame(self, error: Exception) -> Exception:
        """The kernel has compiled, so any other failure is the interpreter's, not the user's."""
        if isinstance(error, Fault | MemoryError) or self._policy.debug:
            return error
        finding = explain(error, self._journal)
        message = f"This compiles, but the interpreter cannot run it ({finding.message[:200]})."
        return self._journal.stop_at(Finding("unsupported", message, finding.file, finding.line))

    def _argument(self, name: str, kind: Any, value: Any) -> Any:
        """`kind` is the type that the compiler gave the argument."""
        if isinstance(kind, tuple):
            items = [self._argument(name, *pair) for pair in zip(kind, value, strict=True)]
            return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
        if kind == "constexpr":
            return value.value if isinstance(value, tl.constexpr) else value
        if kind.startswith("tensordesc"):
            element = kind.partition("<")[2].partition("[")[0]
            return language.descriptor(self._argument(name, f"*{element}", value.base), value)
        tensor = tensor_behind(value)
        if isinstance(tensor, torch.Tensor):
            if devices.on_host(tensor):
                raise self._journal.stop("device", f"The kernel's argument {name} is on the CPU.")
            known_as = self._policy.read_only(tensor)
            label = known_as or name.removesuffix("_ptr")
            value = self._builder.regions.pointer_to(tensor, label, read_only=bool(known_as))
        return language.scalar(value, tl.str_to_ty(kind, None))
