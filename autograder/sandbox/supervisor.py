"""The supervisor starts one worker inside the sandbox, and reports how it ended.

    fork server -> supervisor -> process 1 of the namespaces -> worker

It stays outside the sandbox. It ends the worker when the judge closes their pipe, so a worker
does not outlive even a judge that was killed.
"""

import contextlib
import dataclasses
import faulthandler
import json
import os
import signal
import socket
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

import torch

from autograder.sandbox import wire
from autograder.sandbox.confinement import namespaces, paths, system
from autograder.sandbox.confinement.restrict import LayerUnavailable, restrict, using
from autograder.sandbox.monitor import STACK_TRACE_SIGNAL, Monitor, shell_status
from autograder.sandbox.protocol import Hello, Job, Sandbox

_FIRST_USER = 40_000  # a range that systems leave free, and that containers still map
# Sets a worker up, and returns the function that answers the judge until it hangs up.
MakeServer = Callable[[Job, socket.socket], Callable[[], None]]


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


def supervise(
    make_server: MakeServer,
    job: Job,
    sandbox: Sandbox,
    channel: socket.socket,
    supervisor_pipe: socket.socket,
) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    system.prctl(system.PR_SET_CHILD_SUBREAPER, 1)
    monitor = Monitor(job, Path(sandbox.scratch))
    output, output_end = os.pipe()
    user = _FIRST_USER + os.getpid() % 20_000

    def first_process() -> int:
        supervisor_pipe.close()
        os.close(output)
        os.dup2(output_end, 1)
        os.dup2(output_end, 2)
        return _start(make_server, job, sandbox, channel, user)

    try:
        if "namespaces" in sandbox.layers:
            with using("namespaces"):
                namespaces.unshare()
    except LayerUnavailable as error:
        return _greet(channel, Hello(error.layer, str(error)))
    child = fork(first_process)
    channel.close()
    os.close(output_end)
    exit_report = monitor.until_done(child, output, supervisor_pipe)
    with contextlib.suppress(OSError):
        supervisor_pipe.sendall(json.dumps(dataclasses.asdict(exit_report)).encode())


def _start(
    make_server: MakeServer, job: Job, sandbox: Sandbox, channel: socket.socket, user: int
) -> int:
    """As process 1, which ignores signals, so the worker has to be a further child."""
    system.prctl(system.PR_SET_PDEATHSIG, signal.SIGKILL)
    os.setsid()
    scratch, on_gpu = Path(sandbox.scratch), job.device == "cuda"
    readable, devices = paths.readable(sandbox.private), paths.devices(on_gpu)

    def work() -> None:
        os.chdir(job.root)
        os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
        tempfile.tempdir = None  # the fork server may have looked it up already
        os.environ["TRITON_CACHE_DIR"] = str(scratch / "cache")
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(scratch / "inductor")
        os.environ["USER"] = "student"  # torch asks for a name, and the confined user has none
        if not on_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        elif not job.timed:
            # The driver makes contexts one at a time, and one with a single queue twice as fast.
            os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"
        try:
            restrict(sandbox, readable, devices, user, job)
        except LayerUnavailable as error:
            return _greet(channel, Hello(error.layer, str(error)))
        faulthandler.enable()
        faulthandler.register(STACK_TRACE_SIGNAL)
        serve = make_server(job, channel)
        _greet(channel, Hello(exposed=tuple(paths.exposed(sandbox.private, readable))))
        if on_gpu:  # before any student code: a busy or broken card is never the student's fault
            wire.receive(channel)  # the judge has the card's lock
            torch.cuda.synchronize()
            wire.send(channel, {})
        serve()

    try:
        if "namespaces" in sandbox.layers:
            with using("namespaces"):
                namespaces.change_root(scratch, readable, devices)
    except LayerUnavailable as error:
        _greet(channel, Hello(error.layer, str(error)))
        return 1
    worker = fork(work)
    channel.close()
    return shell_status(os.waitpid(worker, 0)[1])


def _greet(channel: socket.socket, hello: Hello) -> None:
    wire.send(channel, dataclasses.asdict(hello))
