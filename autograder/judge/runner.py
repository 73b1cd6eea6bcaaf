"""One task of one submission, as the tests reach it: through a worker for each pass."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autograder.intake.locate import Absent, Entry
from autograder.judge.gpu import Gpu
from autograder.judge.kinds import KINDS, Failure
from autograder.judge.worker import Clock, Worker
from autograder.judge.workshop import Workshop
from autograder.protocol import Device, Finding, Job, Reply
from autograder.settings import Task
from autograder.wire import copy_with_layout, map_tensors

if TYPE_CHECKING:
    from autograder.worker.session import Session

# After these, running the task's other cases would only repeat the wait.
_FINAL = {"timeout", "slow", "slow_compile", "output", "limit"}


@dataclass
class Runner:
    task: Task
    entry: Entry | Absent
    sources: Mapping[str, str]
    workshop: Workshop
    private: Sequence[Path]
    timeout: float
    gpu: Gpu | None
    debug_root: Path | None = None  # run calls in this process, on the files here
    warnings: dict[str, Finding] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    probes: dict[str, Reply] = field(default_factory=dict)  # each is asked only once
    printed: str = ""
    _workers: dict[Device, Worker] = field(default_factory=dict)
    _clocks: dict[str, Clock] = field(default_factory=dict)
    _final: dict[Device, Finding] = field(default_factory=dict)
    _session: "Session | None" = None

    def request(self, device: Device, do: str, args: Any = None, **more: Any) -> tuple[Reply, Any]:
        """The worker's reply and value. Its faults are the caller's to act on."""
        if isinstance(self.entry, Absent):
            raise Failure(Finding(self.entry.kind, self.entry.message))
        # Probes go on after the interpreter proves too slow, as the GPU's pass needs them too.
        final = self._final.get(device)
        if final and not (do == "probe" and final.kind == "slow"):
            raise Failure(final)
        names = self.task.parameters
        if self.debug_root and do == "call":
            args = map_tensors(lambda tensor: copy_with_layout(tensor, "cpu"), args)
            return self._local_session().call(names, args)
        turns = self.gpu.turns if self.gpu and device == "cuda" else None
        with turns.shared() if turns else contextlib.nullcontext():
            if device not in self._workers:
                job = self._job(device)
                self._workers[device] = self.workshop.start(job, self.sources, self.private)
            clock = self._clocks.setdefault(do if do == "probe" else device, Clock(self.timeout))
            head = {"do": do, "names": names, **more}
            try:
                reply, value = self._workers[device].request(clock, head, args, turns)
            except Failure as failure:
                self._stop(device)
                if failure.finding.kind in _FINAL:
                    self._final[device] = failure.finding
                    if KINDS[failure.finding.kind].status == "failed" and device == "cpu":
                        self._final["cuda"] = failure.finding
                raise
            if any(fault.kind in ("illegal_access", "too_large") for fault in reply.faults):
                self._stop(device)  # its CUDA context is lost, or full
        return reply, value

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
        return Job(device, "", file, function, *rules, debug, timed=bool(task.speed))

    def _local_session(self) -> "Session":
        from autograder.worker.session import Session  # only a debugging judge imports Triton

        if self._session is None:
            job = dataclasses.replace(self._job("cpu"), root=str(self.debug_root))
            self._session = Session(job, notify=lambda event: None)
            self._session.load()
        return self._session
