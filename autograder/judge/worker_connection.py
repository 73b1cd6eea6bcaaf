"""The judge's end of one worker: requests, time limits, and explaining a crash."""

import contextlib
import json
import re
import signal
import socket
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder import validation
from autograder.emulator.findings import Finding
from autograder.errors import GraderError, is_machine_fault, machine_fault
from autograder.files import in_tmpdir, remove_tree
from autograder.judge.feedback.bugs import BUG_KINDS, Failure
from autograder.sandbox import limits, scratch, wire
from autograder.sandbox.deadline import Deadline, TimedChannel
from autograder.sandbox.protocol import ExitReport, Reply
from autograder.timing.gpu_lock import GpuLock

COMPILE_SECONDS = 300.0
_RESULT_BYTES = 1 << 30
_LIMITS = {
    "output": Finding("output", "Your code printed without end, and was stopped."),
    "memory": Finding("memory", f"Your code used over {limits.MEMORY_BYTES >> 30} GiB of memory."),
    "processes": Finding("limit", f"Your code started over {limits.PROCESSES} processes."),
    "files": Finding("limit", f"Your code stored over {limits.SCRATCH_BYTES >> 30} GiB of files."),
    "folders": Finding("limit", f"Your code made folders over {limits.FOLDER_DEPTH} deep."),
}
# The faults that a full disk can cause, in the student's code or in a compiler.
_MAY_BE_THE_DISK = {"exception", "compile", "import", "missing", "exit", "nvcc", "no_compiler"}


@dataclass
class TaskClock:
    """The time that a task has used on one device, over all its workers. Compiling is separate."""

    limit: float
    used: float = 0.0
    compiling: float = 0.0
    last_progress: float | None = None


class WorkerConnection:
    def __init__(
        self, channel: socket.socket, supervisor_pipe: socket.socket, folder: Path
    ) -> None:
        self.channel = channel
        self.scratch = folder / "scratch"
        self.root = self.scratch / "files"
        self.exit_report: ExitReport | None = None
        self._supervisor_pipe = supervisor_pipe
        self._remove_folder = weakref.finalize(self, remove_tree, folder)

    def request(
        self, clock: TaskClock, head: dict[str, Any], args: Any = None, lock: GpuLock | None = None
    ) -> tuple[Reply, Any]:
        """Raises Failure if the worker dies or overruns, after which it is stopped.

        Raises GraderError if the machine may be the cause of a failure.
        The caller holds `lock`, which is released while the worker compiles.
        """
        compiling = False
        unsent: list[tuple[dict[str, Any], Any]] = [({**head, "lend": lock is not None}, args)]
        try:
            with contextlib.ExitStack() as loan:
                while True:
                    answer, value = self._next_message(clock, compiling, unsent)
                    match answer.get("event"):
                        case None:
                            return self._excused(_checked(answer)), value
                        case "compiling" | "compiled" as event:
                            compiling = event == "compiling"
                        case "progress":
                            clock.last_progress = clock.used
                        case "off card" if lock:
                            loan.close()
                            loan.enter_context(lock.released())
                        case "back on card":
                            loan.close()
                            unsent.append(({}, None))  # the worker waits for this
        except TimeoutError:
            raise Failure(self._overrun(clock, compiling)) from None
        except (EOFError, OSError) as error:
            if isinstance(error, OSError) and is_machine_fault(error):
                raise machine_fault(error, "talk to a worker") from error
            raise Failure(self._death()) from None
        except (wire.WireError, validation.InvalidData) as error:
            self.stop()
            raise Failure(Finding("garbled", f"The result cannot be read: {error}.")) from None

    def _next_message(
        self, clock: TaskClock, compiling: bool, unsent: list[tuple[dict[str, Any], Any]]
    ) -> tuple[dict[str, Any], Any]:
        """Sends what is `unsent` once the worker is listening, and charges the clock."""
        watched = [self.channel, self._supervisor_pipe]
        left = COMPILE_SECONDS - clock.compiling if compiling else clock.limit - clock.used
        deadline = Deadline(left)
        channel = TimedChannel(self.channel, deadline)
        try:
            while not (readable := deadline.wait(watched, watched[: bool(unsent)])):
                wire.send(channel, *unsent.pop(0))
            if self.channel not in readable:
                raise EOFError
            return wire.receive(channel, _RESULT_BYTES)
        finally:
            clock.compiling += deadline.spent() if compiling else 0
            clock.used += 0 if compiling else deadline.spent()

    def _excused(self, reply: Reply) -> Reply:
        """A full disk is the student's fault only if their own files are past the limit."""
        if any(fault.kind in _MAY_BE_THE_DISK for fault in reply.faults):
            said = " ".join(each.message for each in (*reply.faults, *reply.skipped))
            if full := scratch.disk_fault(self.scratch, said):
                if limit := scratch.broken_limit(self.scratch) or self.stop().limit:
                    raise Failure(_LIMITS[limit])
                raise no_room(full)
        return reply

    def _wait_for_exit(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            if self.exit_report is None:
                Deadline(seconds).wait([self._supervisor_pipe])

    def stop(self, *, wait: float = 0.0, ask_where: bool = False) -> ExitReport:
        if self.exit_report is None:
            self._wait_for_exit(wait)
            with contextlib.suppress(OSError):
                self._supervisor_pipe.sendall(b"?" if ask_where else b"")
                self._supervisor_pipe.shutdown(socket.SHUT_WR)
            try:
                with self._supervisor_pipe:
                    report = TimedChannel(self._supervisor_pipe, Deadline(60)).read_to_end()
                self.exit_report = validation.load(ExitReport, json.loads(report))
            except (OSError, ValueError):
                self.exit_report = ExitReport(status=-1)
            self.channel.close()
            self._remove_folder()
        return self.exit_report

    def _overrun(self, clock: TaskClock, compiling: bool) -> Finding:
        exit_report = self.stop(ask_where=True)
        if compiling:
            return Finding("slow_compile", f"Compiling took over {COMPILE_SECONDS:g} s.")
        if clock.last_progress is not None and clock.used - clock.last_progress < clock.limit / 2:
            return Finding("slow", BUG_KINDS["slow"].summary)
        message = f"The task ran past its time limit of {clock.limit:g} s, and was stopped."
        return Finding("timeout", message, *self._last_line(exit_report))

    def _death(self) -> Finding:
        self._wait_for_exit(2.0)
        full = scratch.disk_fault(self.scratch, "")  # before its files go, and make room
        exit_report = self.stop()
        if exit_report.limit:
            return _LIMITS[exit_report.limit]
        if full:
            raise no_room(full)
        if exit_report.machine_out_of_memory:
            return Finding("too_large", "The machine ran out of memory.")
        if exit_report.status <= 128 or exit_report.status - 128 not in set(signal.Signals):
            return Finding(
                "exit", f"Your code ended the program, with status {exit_report.status}."
            )
        cause = signal.Signals(exit_report.status - 128)
        message = f"Your code crashed Python: {signal.strsignal(cause)} ({cause.name})."
        return Finding("crash", message, *self._last_line(exit_report))

    def _last_line(self, exit_report: ExitReport) -> tuple[str, int]:
        """From the stack that faulthandler printed, innermost frame first."""
        pattern = rf'File "{re.escape(str(self.root))}/([^"]+)", line (\d{{1,9}}) in'
        found = re.search(pattern, exit_report.output)
        return (found[1], int(found[2])) if found else ("", 0)


def no_room(error: OSError) -> GraderError:
    """Not a MachineFault, which stops a class: one worker's files may have filled the disk."""
    return GraderError(str(machine_fault(error, f"run a task {in_tmpdir()}")))


def _checked(answer: dict[str, Any]) -> Reply:
    reply = validation.load(Reply, answer)
    if any(fault.kind not in BUG_KINDS for fault in reply.faults):
        raise wire.WireError("the reply is garbled")
    return reply
