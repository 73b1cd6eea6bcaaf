"""The judge's end of one worker: requests, time limits, and explaining a crash."""

import contextlib
import json
import re
import select
import signal
import socket
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder import validation
from autograder.emulator.findings import Finding
from autograder.judge.feedback.bugs import BUG_KINDS, Failure
from autograder.sandbox import limits, wire
from autograder.sandbox.protocol import ExitReport, Reply
from autograder.timing.gpu_lock import GpuLock

COMPILE_SECONDS = 300.0
_RESULT_BYTES = 1 << 30
_LIMITS = {
    "output": Finding("output", "Your code printed without end, and was stopped."),
    "memory": Finding("memory", f"Your code used over {limits.MEMORY_BYTES >> 30} GiB of memory."),
    "processes": Finding("limit", f"Your code started over {limits.PROCESSES} processes."),
    "files": Finding("limit", f"Your code stored over {limits.SCRATCH_BYTES >> 30} GiB of files."),
}


@dataclass
class TaskClock:
    """The time that a task has used on one device, over all its workers. Compiling is separate."""

    limit: float
    used: float = 0.0
    compiling: float = 0.0
    last_progress: float | None = None


class WorkerConnection:
    def __init__(
        self,
        channel: socket.socket,
        supervisor_pipe: socket.socket,
        folder: tempfile.TemporaryDirectory[str],
    ) -> None:
        self.channel = channel
        self.scratch = Path(folder.name, "scratch")
        self.root = self.scratch / "files"
        self.exit_report: ExitReport | None = None
        self._supervisor_pipe = supervisor_pipe
        self._folder = folder

    def request(
        self, clock: TaskClock, head: dict[str, Any], args: Any = None, lock: GpuLock | None = None
    ) -> tuple[Reply, Any]:
        """Raises Failure if the worker dies or overruns, after which it is stopped.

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
                            return _checked(answer), value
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
        except (EOFError, OSError):
            raise Failure(self._death()) from None
        except (wire.WireError, validation.InvalidData) as error:
            self.stop()
            raise Failure(Finding("garbled", f"The result cannot be read: {error}.")) from None

    def _next_message(
        self, clock: TaskClock, compiling: bool, unsent: list[tuple[dict[str, Any], Any]]
    ) -> tuple[dict[str, Any], Any]:
        """Sends what is `unsent` once the worker is listening, and charges the clock."""
        watched = [self.channel, self._supervisor_pipe]
        while True:
            left = COMPILE_SECONDS - clock.compiling if compiling else clock.limit - clock.used
            if left <= 0:
                raise TimeoutError
            started = time.monotonic()
            self.channel.settimeout(left)
            try:
                readable, writable, _ = select.select(watched, watched[: bool(unsent)], [], left)
                if self.channel in readable:
                    return wire.receive(self.channel, _RESULT_BYTES)
                if readable:
                    raise EOFError
                if not writable:
                    raise TimeoutError
                wire.send(self.channel, *unsent.pop(0))
            finally:
                spent = time.monotonic() - started
                clock.compiling += spent if compiling else 0
                clock.used += 0 if compiling else spent

    def stop(self, *, wait: float = 0.0, ask_where: bool = False) -> ExitReport:
        if self.exit_report is None:
            select.select([self._supervisor_pipe], [], [], wait)
            with contextlib.suppress(OSError):
                self._supervisor_pipe.sendall(b"?" if ask_where else b"")
                self._supervisor_pipe.shutdown(socket.SHUT_WR)
            self._supervisor_pipe.settimeout(60)
            try:
                with self._supervisor_pipe, self._supervisor_pipe.makefile("rb") as report:
                    self.exit_report = validation.load(ExitReport, json.loads(report.read()))
            except (OSError, ValueError):
                self.exit_report = ExitReport(status=-1)
            self.channel.close()
            self._folder.cleanup()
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
        exit_report = self.stop(wait=2.0)
        if exit_report.limit:
            return _LIMITS[exit_report.limit]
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


def _checked(answer: dict[str, Any]) -> Reply:
    reply = validation.load(Reply, answer)
    if any(fault.kind not in BUG_KINDS for fault in reply.faults):
        raise wire.WireError("the reply is garbled")
    return reply
