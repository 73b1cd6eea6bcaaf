"""Hold a running worker to its limits, and end every process that it started."""

import contextlib
import os
import re
import select
import signal
import socket
import time
from pathlib import Path

import psutil

from autograder.sandbox import limits
from autograder.sandbox.protocol import ExitReport, Job
from autograder.sandbox.scratch import broken_limit

_OUTPUT_KEPT = 16_000
STACK_TRACE_SIGNAL = signal.SIGURG  # LLVM takes SIGUSR1 and SIGUSR2 for itself


def shell_status(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _machine_oom_kills() -> str:
    with contextlib.suppress(OSError):
        return "".join(re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text()))
    return ""


def _descendants(root: psutil.Process) -> list[psutil.Process]:
    """Parents first. psutil would read every process of the machine, which is slow."""
    if not Path("/proc/thread-self/children").exists():
        return root.children(recursive=True)
    family = [root]
    for parent in family:
        for pid in _children(parent.pid):
            with contextlib.suppress(psutil.Error):
                family.append(psutil.Process(pid))
    return family[1:]


def _children(pid: int) -> set[int]:
    found: set[int] = set()
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                found.update(map(int, (thread / "children").read_text().split()))
    return found


class Monitor:
    def __init__(self, job: Job, scratch: Path) -> None:
        self._me = psutil.Process()
        self._scratch = scratch
        self._output_limit = limits.OUTPUT_BYTES[job.device]
        self._shared_memory = self._me.memory_info().rss  # which every fork counts as its own
        self._oom_kills = _machine_oom_kills()
        self._printed = 0
        self._tail = b""

    def until_done(self, child: int, output: int, supervisor_pipe: socket.socket) -> ExitReport:
        status, limit, next_look = None, "", time.monotonic() + 0.2
        while status is None and not limit:
            ready = select.select([output, supervisor_pipe.fileno()], [], [], 0.1)[0]
            if output in ready and not self._drain(output):
                time.sleep(0.005)  # everything has closed it, and is about to exit
            if supervisor_pipe.fileno() in ready:
                with contextlib.suppress(OSError):
                    if supervisor_pipe.recv(1):
                        self._ask_where(output)
                break
            pid, wait_status = os.waitpid(child, os.WNOHANG)
            status = shell_status(wait_status) if pid else None
            if self._printed > self._output_limit:
                limit = "output"
            elif time.monotonic() > next_look:
                limit, next_look = self._broken_limit(), time.monotonic() + 0.2
        self._end_all()
        while self._drain(output):
            pass
        killed = status == 128 + signal.SIGKILL and _machine_oom_kills() != self._oom_kills
        return ExitReport(status or 0, limit, self._tail.decode(errors="replace"), killed)

    def _drain(self, output: int) -> bool:
        chunk = os.read(output, 1 << 20)
        self._printed += len(chunk)
        self._tail = (self._tail + chunk)[-_OUTPUT_KEPT:]
        return bool(chunk)

    def _broken_limit(self) -> str:
        family = _descendants(self._me)
        if len(family) > limits.PROCESSES:
            return "processes"
        memory = 0
        for process in family:
            with contextlib.suppress(psutil.Error):
                memory += max(0, process.memory_info().rss - self._shared_memory)
        if memory > limits.MEMORY_BYTES:
            return "memory"
        return broken_limit(self._scratch)

    def _ask_where(self, output: int) -> None:
        """The worker, then its probe if one runs: in turn, or their stack traces would mingle."""
        for process in _descendants(self._me)[1:3]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(STACK_TRACE_SIGNAL)
            for patience in (1.0, *[0.05] * 200):
                if not select.select([output], [], [], patience)[0] or not self._drain(output):
                    break
                time.sleep(0.002)

    def _end_all(self) -> None:
        """Orphans become the supervisor's children, so having no child left means that none is."""
        with contextlib.suppress(ChildProcessError):
            while True:
                for process in _descendants(self._me):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                time.sleep(0.002)
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
