"""One task's entry point, loaded and called under observation."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from autograder.emulator import hooks
from autograder.emulator.cards import CARDS
from autograder.emulator.devices import Devices, on_host, place
from autograder.emulator.findings import MOST_CONFIGURATIONS, Finding, Launch
from autograder.emulator.journal import Fault
from autograder.emulator.launch import Emulator
from autograder.emulator.policy import Policy
from autograder.emulator.tensors import tensors_in
from autograder.sandbox.protocol import Callee, Job, Reply
from autograder.timing import stopwatch
from autograder.timing.backward import WithBackward
from autograder.worker import native
from autograder.worker.call_journal import CallJournal
from autograder.worker.entry_points import EntryPoints
from autograder.worker.exceptions import explain
from autograder.worker.loader import LAUNCH_WORK, Loader
from autograder.worker.provenance import Provenance, look_inside_custom_operators
from autograder.worker.side_effects import SideEffects
from autograder.worker.unstarted import is_empty, refuse_stub
from autograder.worker.without_values import NeedsValues, began_empty, without_values

_PROBED_LAUNCHES = 32
_clock = time.monotonic  # bound before any student code can replace it


class EnoughLaunches(BaseException):
    """A probe has seen all that it needs."""


class Session(hooks.Observer):
    def __init__(
        self,
        job: Job,
        notify: Callable[[str], None],
        release_gpu: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> None:
        self.job = job
        self.journal = CallJournal(job.root)
        self.callee = Callee(job.function, job.parameters)
        self.tunes_for_speed = False
        self.most_launches = math.inf  # of one call
        self.stopwatch: stopwatch.Stopwatch | None = None
        self._notify = notify
        self._release_gpu = release_gpu
        self._loader = Loader(self.journal)
        self._provenance = Provenance(self.journal, job)
        self.emulator: Emulator | None = None
        self._seen_launches: set[int] = set()
        self._repeating = False
        self._last_progress = 0.0
        self._compile_depth = 0
        self._lasting: list[Finding] = []  # faults that hold for every later call
        self._entry_points = EntryPoints(self.journal, job.file)
        self._probing = False
        if job.device == "cpu":
            policy = Policy(
                job.tf32, judges_values=True, debug=job.debug, read_only=self._read_only
            )
            self.emulator = Emulator(self.journal, CARDS[job.card], policy, self)
            self.emulator.install()
        else:
            hooks.install(self)
        look_inside_custom_operators()
        self._side_effects = SideEffects(self.journal)

    def load(self) -> None:
        """Import the student's file. A failure is kept, and fails every call."""
        job, found = self.job, self._entry_points.found
        with self.guarded():
            if not job.file.endswith((".py", ".ipynb")):
                with self.compiling():
                    watchers = self.journal, self._provenance, self._unclocked
                    found[job.function] = native.load(job, *watchers)
                return
            further = job.functions[1:]
            with self._on_device():
                module = self._loader.load(job.file, job.function, job.other_entries, further)
            self.journal.clear()  # demos are not graded
            self._lasting.clear()
            found.update({name: getattr(module, name, None) for name in (job.function, *further)})
        if not found:
            self._lasting = list(self.journal.faults.values())[-1:]

    def choose(self, request: dict[str, Any]) -> None:
        """The entry point and the autotune configuration, for what follows."""
        self.configuration = request.get("configuration", 0)
        if callee := request.get("callee"):
            self.callee = Callee(**{key: _frozen(value) for key, value in callee.items()})

    def named(self, args: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.callee.names, args, strict=True))

    def probe(self, args: Sequence[Any], *, whole: bool) -> Reply:
        """Run only the first programs of each launch, to learn how the work is tiled.

        The result is garbage, so of what goes wrong after a launch only the card's limits count.
        """
        assert self.emulator is not None
        self.emulator.probe(self._probed, whole_grid=whole)
        self.most_launches, self._probing, result = _PROBED_LAUNCHES, True, None
        watching = self._provenance.watching(self.named(args), thorough=False)
        with self.guarded(), contextlib.suppress(EnoughLaunches):
            with watching:
                result = self.unwatched(args)
            self._provenance.check(result)
        if self.journal.launches:
            for kind in set(self.journal.faults) - {"compile", "resources", "autotune", "tf32"}:
                del self.journal.faults[kind]
        return self.journal.reply(result_bytes=sum(t.nbytes for t in tensors_in(result)))

    def spot_check(self, args: Sequence[Any], reads_all: bool, pairs: int) -> Reply:
        """Check a few programs of each launch, on inputs that are too large to interpret."""
        assert self.emulator is not None
        coverage, self.most_launches = self.emulator.spot_check(), _PROBED_LAUNCHES
        watching = self._provenance.watching(self.named(args), thorough=False)
        with self.guarded(), contextlib.suppress(EnoughLaunches, NeedsValues):
            with without_values(self.journal), watching:
                result = self.unwatched(args)
            self._provenance.check(result)
            problems = [
                coverage.shortfall(t, "writes") for t in tensors_in(result) if began_empty(t)
            ]
            problems += [coverage.shortfall(t, "reads") for t in tensors_in(args) if reads_all]
            if pairs:
                problems.append(coverage.missed_pairs(args[0], args[1], pairs))
            for problem in filter(None, [*problems, coverage.dropped_partials()]):
                self.journal.fail(problem)
        return self.journal.reply()

    def watched(self, args: Sequence[Any]) -> Any:
        return self.watch(self.named(args), lambda: self.unwatched(args))

    def watch(self, inputs: dict[str, Any], call: Callable[[], Any], resumes: int = 0) -> Any:
        """`resumes` is the number of the call that this is the backward pass of."""
        with self._provenance.watching(inputs, thorough=True, resumes=resumes):
            result = call()
        if self.emulator is None:
            torch.cuda.synchronize()
        self._provenance.check(result)
        on_cpu = on_host if self.emulator else lambda tensor: not tensor.is_cuda
        if any(map(on_cpu, tensors_in(result))):
            self.journal.fail(Finding("device", "The result is on the CPU, not on the GPU."))
        return result

    @property
    def call_number(self) -> int:
        return self._provenance.call

    def unwatched(self, args: Sequence[Any]) -> Any:
        """Call the function, noting its launches but not torch's operators, which takes time."""
        callee, job = self.callee, self.job
        name = callee.name if callee.name in job.functions[1:] else job.function
        if not self._entry_points.found:
            raise Fault
        if problem := self._entry_points.problem(name):
            raise self.journal.stop_at(problem)
        with self.running(args):
            function = self._entry_points.function(name, callee, args)
            if callee.gradients:
                positions = [callee.names.index(each) for each in callee.gradients]
                function = WithBackward(function, positions, self._count_saved)
            self._provenance.allocations.clear()  # a module's own weights
            result = function(*args)
        if result is None and (written := self._written(args)):
            return written if len(written) > 1 else written[0]
        return result

    @contextlib.contextmanager
    def running(self, args: Sequence[Any]) -> Iterator[None]:
        """Around the student's code."""
        self._side_effects.begin()
        if self.emulator:
            place(args, host=False)
        with self._on_device():
            yield

    def with_written(self, result: Any, args: Sequence[Any]) -> Any:
        """The value of a reply. If the task writes inputs, those go back too."""
        return (result, self._written(args)) if self.job.writes else result

    def _written(self, args: Sequence[Any]) -> tuple[torch.Tensor, ...]:
        named = zip(self.callee.names, args, strict=False)
        return tuple(tensors_in([arg for name, arg in named if name in self.job.writes]))

    def _read_only(self, tensor: torch.Tensor) -> str:
        """The input's name. A probe writes to none, as they may be pages that cannot be written."""
        name = self._provenance.input_name(tensor)
        return "" if name in self.job.writes and not self._probing else name

    def _count_saved(self, result: Any) -> None:
        if self._probing and self.emulator:
            self.emulator.forget_launch()
            self.journal.saved_bytes = self._provenance.kept_bytes(result)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """A fresh journal, in which whatever the block raises becomes a fault."""
        self.journal.clear()
        self._seen_launches.clear()
        try:
            yield
        except Fault:
            pass
        except BaseException as error:
            if self.job.debug and type(error).__name__ in ("BdbQuit", "KeyboardInterrupt"):
                raise KeyboardInterrupt from None
            self.journal.fail(explain(error, self.journal))
        self._blame_imports()
        for finding in self._lasting:
            self.journal.fail(finding)
        self._side_effects.check()

    def _blame_imports(self) -> None:
        journal, imports = self.journal, self._loader.failed_imports
        for kind in ("exception", "compile", "missing"):
            if kind in journal.faults and (cause := imports.cause(journal.faults[kind].message)):
                del journal.faults[kind]
                journal.fail(explain(cause, journal))
        if imports.lost:
            journal.clues["import"] = explain(next(iter(imports.lost.values())), journal)

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        self._loader.on_compile()
        with self._unclocked(), self._release_gpu():
            yield

    @contextlib.contextmanager
    def _unclocked(self) -> Iterator[None]:
        """The judge stops the task's clock meanwhile."""
        self._compile_depth += 1
        if self._compile_depth == 1:
            self._notify("compiling")
        try:
            yield
        finally:
            self._compile_depth -= 1
            if not self._compile_depth:
                self._notify("compiled")

    @contextlib.contextmanager
    def autotuning(self) -> Iterator[None]:
        """Around a trial run, whose launches and buffers are not the function's own."""
        self.journal.clue("trial_runs", "Autotuning runs the kernel more than once here.")
        if not self.job.autotune and not self._lasting:
            message = "triton.autotune chooses among several configurations."
            self._lasting.append(self.journal.finding("autotune", message))
        launches, buffers = len(self.journal.launches), len(self.journal.buffers)
        self._provenance.in_trial = True
        try:
            with self._unclocked() if self.tunes_for_speed else contextlib.nullcontext():
                yield
        finally:
            self._provenance.in_trial = False
            del self.journal.launches[launches:], self.journal.buffers[buffers:]

    @contextlib.contextmanager
    def launching(self, call: hooks.KernelCall) -> Iterator[None]:
        self._loader.on_kernel_work(LAUNCH_WORK)
        if len(self.journal.launches) >= self.most_launches:
            raise EnoughLaunches
        self.journal.launches.append(Launch(call.function.__name__, math.prod(call.grid)))
        self._side_effects.on_launch(call.stream)
        if self.stopwatch and not self._provenance.active:
            self.stopwatch.include_current_stream()
            yield
            return
        if is_empty(call.function.fn):
            self.journal.clue("not_started", "Not started.")
        values = list(call.values())
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        # A host loop that repeats one launch for ever finishes programs, but makes no progress.
        key = hash(str([v.storage_offset() if torch.is_tensor(v) else v for v in values]))
        self._repeating = key in self._seen_launches and len(self.journal.launches) > 20
        self._seen_launches.add(key)
        with self._provenance.launch(tensors, values):
            yield

    def calling(self, kernel: Any) -> None:
        refuse_stub(kernel)

    def _probed(self, launch: Launch) -> None:
        self.journal.launches[-1] = launch

    def tuned(self, configurations: int, chosen: Any) -> None:
        self.journal.configurations = max(self.journal.configurations, configurations)
        if configurations > 1 and chosen is not None:
            self.journal.clue("configuration", f"autotune chose {chosen.kwargs}")
        if configurations > MOST_CONFIGURATIONS:
            self.journal.clue("configurations", f"There are {configurations} configurations.")

    def program_finished(self, accesses: int) -> None:
        self._loader.on_kernel_work(1 + accesses)
        if not self._repeating and _clock() > self._last_progress + 0.1:
            self._last_progress = _clock()
            self._notify("progress")

    def _on_device(self) -> contextlib.AbstractContextManager[Any]:
        return Devices() if self.emulator else contextlib.nullcontext()


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
