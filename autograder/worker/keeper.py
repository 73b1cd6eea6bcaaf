"""A worker's keeper: it starts the worker, holds it to its limits, and leaves nothing of it alive.

    warm parent -> keeper -> process 1 of the namespaces -> worker

The keeper stays outside the confinement. It ends the worker when the judge hangs up its lifeline,
so a worker does not outlive even a judge that was killed.
"""

import contextlib
import dataclasses
import faulthandler
import json
import os
import re
import select
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import psutil
import torch

from autograder import wire
from autograder.protocol import Ending, Hello, Job, Sandbox
from autograder.worker import sandbox as limits
from autograder.worker.sandbox import namespaces, paths, system
from autograder.worker.sandbox.restrict import MeansFailed, restrict, using
from autograder.worker.serve import Server

_OUTPUT_KEPT = 16_000
_WHERE = signal.SIGURG  # asks for a stack trace; LLVM takes SIGUSR1 and SIGUSR2 for itself
_FIRST_USER = 40_000  # a range that systems leave free, and that containers still map


def fork(main: Callable[[], int | None]) -> int:
    """Run `main` in a child, which never returns into the caller's code."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        status = main() or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def keep(job: Job, sandbox: Sandbox, channel: socket.socket, lifeline: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    system.prctl(system.PR_SET_CHILD_SUBREAPER, 1)
    watch = _Watch(job, Path(sandbox.scratch))
    output, output_end = os.pipe()
    user = _FIRST_USER + os.getpid() % 20_000

    def first_process() -> int:
        lifeline.close()
        os.close(output)
        os.dup2(output_end, 1)
        os.dup2(output_end, 2)
        return _start(job, sandbox, channel, user)

    try:
        if "namespaces" in sandbox.means:
            with using("namespaces"):
                namespaces.unshare()
    except MeansFailed as error:
        return _greet(channel, Hello(error.means, str(error)))
    child = fork(first_process)
    channel.close()
    os.close(output_end)
    ending = watch.until_done(child, output, lifeline)
    with contextlib.suppress(OSError):
        lifeline.sendall(json.dumps(dataclasses.asdict(ending)).encode())


def _start(job: Job, sandbox: Sandbox, channel: socket.socket, user: int) -> int:
    """As process 1, which ignores signals, so the worker has to be a further child."""
    system.prctl(system.PR_SET_PDEATHSIG, signal.SIGKILL)
    os.setsid()
    scratch, on_gpu = Path(sandbox.scratch), job.device == "cuda"
    readable, devices = paths.readable(sandbox.private), paths.devices(on_gpu)

    def work() -> None:
        os.chdir(job.root)
        os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
        tempfile.tempdir = None  # the warm parent may have looked it up already
        os.environ["TRITON_CACHE_DIR"] = str(scratch / "cache")
        if not on_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        elif not job.timed:
            # The driver makes contexts one at a time, and one with a single queue twice as fast.
            os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"
        try:
            restrict(sandbox, readable, devices, user, on_gpu)
        except MeansFailed as error:
            return _greet(channel, Hello(error.means, str(error)))
        faulthandler.enable()
        faulthandler.register(_WHERE)
        if on_gpu:  # before the greeting: a busy or broken card is never the student's fault
            torch.cuda.synchronize()
        server = Server(job, channel)
        _greet(channel, Hello(exposed=tuple(paths.exposed(sandbox.private, readable))))
        server.serve()

    try:
        if "namespaces" in sandbox.means:
            with using("namespaces"):
                namespaces.change_root(scratch, readable, devices)
    except MeansFailed as error:
        _greet(channel, Hello(error.means, str(error)))
        return 1
    worker = fork(work)
    channel.close()
    return _shell_status(os.waitpid(worker, 0)[1])


def _greet(channel: socket.socket, hello: Hello) -> None:
    wire.send(channel, dataclasses.asdict(hello))


def _shell_status(wait_status: int) -> int:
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


class _Watch:
    def __init__(self, job: Job, scratch: Path) -> None:
        self._me = psutil.Process()
        self._scratch = scratch
        self._output_limit = limits.OUTPUT_BYTES[job.device]
        self._shared_memory = self._me.memory_info().rss  # which every fork counts as its own
        self._oom_kills = _machine_oom_kills()
        self._printed = 0
        self._tail = b""

    def until_done(self, child: int, output: int, lifeline: socket.socket) -> Ending:
        status, limit, next_look = None, "", time.monotonic() + 0.2
        while status is None and not limit:
            ready = select.select([output, lifeline.fileno()], [], [], 0.1)[0]
            if output in ready and not self._drain(output):
                time.sleep(0.005)  # everything has closed it, and is about to exit
            if lifeline.fileno() in ready:
                with contextlib.suppress(OSError):
                    if lifeline.recv(1):
                        self._ask_where(output)
                break
            pid, wait_status = os.waitpid(child, os.WNOHANG)
            status = _shell_status(wait_status) if pid else None
            if self._printed > self._output_limit:
                limit = "output"
            elif time.monotonic() > next_look:
                limit, next_look = self._broken_limit(), time.monotonic() + 0.2
        self._end_all()
        while self._drain(output):
            pass
        killed = status == 128 + signal.SIGKILL and _machine_oom_kills() != self._oom_kills
        return Ending(status or 0, limit, self._tail.decode(errors="replace"), killed)

    def _drain(self, output: int) -> bool:
        chunk = os.read(output, 1 << 20)
        self._printed += len(chunk)
        self._tail = (self._tail + chunk)[-_OUTPUT_KEPT:]
        return bool(chunk)

    def _broken_limit(self) -> str:
        family = _descendants(self._me)
        if len(family) > limits.PROCESSES:
            return "processes"
        memory = stored = 0
        for process in family:
            with contextlib.suppress(psutil.Error):
                memory += max(0, process.memory_info().rss - self._shared_memory)
        if memory > limits.MEMORY_BYTES:
            return "memory"
        for folder, _, files in os.walk(self._scratch):
            for name in [".", *files]:
                with contextlib.suppress(OSError):
                    stored += max(1 << 16, os.lstat(os.path.join(folder, name)).st_size)
            if stored > limits.SCRATCH_BYTES:
                return "files"
        return ""

    def _ask_where(self, output: int) -> None:
        """The worker, then its probe if one runs: in turn, or their stack traces would mingle."""
        for process in _descendants(self._me)[1:3]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(_WHERE)
            for patience in (1.0, *[0.05] * 200):
                if not select.select([output], [], [], patience)[0] or not self._drain(output):
                    break
                time.sleep(0.002)

    def _end_all(self) -> None:
        """Orphans become the keeper's children, so having no child left means that none is."""
        with contextlib.suppress(ChildProcessError):
            while True:
                for process in _descendants(self._me):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                time.sleep(0.002)
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
