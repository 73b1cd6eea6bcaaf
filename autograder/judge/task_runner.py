"""Send one task's calls to its workers: one on the emulator, and one on the GPU."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autograder.course.settings import Task
from autograder.emulator.cards import A100, Card
from autograder.emulator.findings import Finding
from autograder.emulator.tensors import copy_with_layout, map_tensors
from autograder.judge.feedback.bugs import BUG_KINDS, Failure
from autograder.judge.worker_connection import TaskClock, WorkerConnection
from autograder.judge.worker_launcher import WorkerLauncher
from autograder.sandbox.protocol import Callee, Device, Job, Reply
from autograder.submission.locate import Absent, Entry
from autograder.timing.gpu import Gpu

if TYPE_CHECKING:
    from autograder.judge.case import TimedCall
    from autograder.worker.calls import Calls

# After one of these, the task's other cases fail at once instead of waiting again.
_FINAL = {"timeout", "slow", "slow_compile", "output", "limit"}
PROBES = ("probe", "spot check")


@dataclass
class TaskRunner:
    task: Task
    entry: Entry | Absent
    sources: Mapping[str, str]
    launcher: WorkerLauncher
    private: Sequence[Path]
    timeout: float
    gpu: Gpu | None
    card: Card = A100  # that every launch must fit
    debug_root: Path | None = None  # run calls in this process, on the files here
    warnings: dict[str, Finding] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    timed_calls: list["TimedCall"] = field(default_factory=list)  # that a GPU would time
    probes: dict[str, Reply] = field(default_factory=dict)  # each is asked only once
    skipped: Sequence[Finding] = ()  # statements at the top level of the student's files
    printed: str = ""
    emulated: bool = True  # false once the GPU has decided a case that the emulator could not
    _workers: dict[Device, WorkerConnection] = field(default_factory=dict)
    _clocks: dict[tuple[Device, int, bool], TaskClock] = field(default_factory=dict)
    _final: dict[tuple[Device, int], Finding] = field(default_factory=dict)
    _calls: "Calls | None" = None

    def request(
        self, device: Device, do: str, args: Any = None, callee: Callee | None = None, **more: Any
    ) -> tuple[Reply, Any]:
        """The worker's reply and value. Its faults are the caller's to act on."""
        if isinstance(self.entry, Absent):
            raise Failure(Finding(self.entry.kind, self.entry.message))
        # Probes go on after the interpreter proves too slow, as the GPU's pass needs them too.
        # Each autotune configuration has a time limit of its own.
        which = (device, more.get("configuration", 0))
        final = self._final.get(which)
        if final and not (do in PROBES and final.kind == "slow"):
            raise Failure(final)
        head = {"do": do, "callee": callee and dataclasses.asdict(callee), **more}
        if self.debug_root and do in ("call", "backward"):
            args = map_tensors(lambda tensor: copy_with_layout(tensor, "cpu"), args)
            return self._local_calls().answer(head, args)
        lock = self.gpu.lock if self.gpu and device == "cuda" else None
        if is_new := device not in self._workers:
            job = self._job(device)
            self._workers[device] = self.launcher.start(job, self.sources, self.private)
        with lock.shared() if lock else contextlib.nullcontext():
            if is_new and device == "cuda":
                self.launcher.open_gpu(self._workers[device])
            clock = self._clocks.setdefault((*which, do in PROBES), TaskClock(self.timeout))
            try:
                reply, value = self._workers[device].request(clock, head, args, lock)
            except Failure as failure:
                self._stop(device)
                if failure.finding.kind in _FINAL:
                    self._final[which] = failure.finding
                    if BUG_KINDS[failure.finding.kind].status == "failed" and device == "cpu":
                        self._final["cuda", which[1]] = failure.finding
                raise
            if any(fault.kind in ("illegal_access", "too_large") for fault in reply.faults):
                self._stop(device)  # its CUDA context is lost, or full
        return reply, value

    def twin(self, timeout: float) -> "TaskRunner":
        """A second runner of the same code, whose own worker cannot change a verdict."""
        settings = self.launcher, self.private, timeout, None, self.card
        return TaskRunner(self.task, self.entry, self.sources, *settings)

    def release_gpu_memory(self) -> None:
        if "cuda" in self._workers:
            self.request("cuda", "release")

    def close(self) -> None:
        for device in list(self._workers):
            self._stop(device)

    def _stop(self, device: Device) -> None:
        if worker := self._workers.pop(device, None):
            output = worker.stop().output
            if device == "cpu":
                self.printed = output.replace(f"{worker.root}/", "")

    def _job(self, device: Device) -> Job:
        assert isinstance(self.entry, Entry)
        task, debug = self.task, self.debug_root is not None
        file, function = self.entry.file, self.entry.function
        rules = task.tf32, task.autotune, task.copies
        job = Job(device, "", file, function, *rules, debug, bool(task.speed), self.card.name)
        further = tuple(callee.name for callee in task.callees[1:])
        return dataclasses.replace(
            job,
            other_entries=tuple(name for name in self.entry.other_entries if name not in further),
            functions=tuple(callee.name for callee in task.callees),
            parameters=tuple(task.parameters),
            writes=task.writes,
            torch_ops=task.torch_ops,
            outputs=task.outputs,
            scalars=task.scalars,
        )

    def _local_calls(self) -> "Calls":
        from autograder.worker.calls import Calls  # only a debugging judge imports Triton
        from autograder.worker.session import Session

        if self._calls is None:
            job = dataclasses.replace(self._job("cpu"), root=str(self.debug_root))
            session = Session(job, notify=lambda event: None)
            session.load()
            self._calls = Calls(session)
        return self._calls
