"""The fork server's program: warm up, check the emulator, then start workers on request."""

import contextlib
import importlib
import json
import socket

from triton.runtime.cache import triton_key

from autograder.emulator import selfcheck
from autograder.emulator.launch import warm_up
from autograder.sandbox import forkserver, supervisor
from autograder.worker.server import Server

_IMPORTED_AT_FIRST_LAUNCH = (
    *("numpy.ctypeslib", "triton.compiler.code_generator"),
    "triton.experimental.gluon.nvidia.hopper",
)


def main(control_fd: int, selfcheck_fd: int, for_gpu: bool) -> None:
    for name in _IMPORTED_AT_FIRST_LAUNCH:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    warm_up()
    with socket.socket(fileno=selfcheck_fd) as report:  # in a fork, beside the first task
        supervisor.fork(lambda: report.sendall(json.dumps(selfcheck.find_problem()).encode()))
    if for_gpu:
        triton_key()  # hashes all of Triton, for the names of cached kernels
    forkserver.serve(
        socket.socket(fileno=control_fd), lambda job, channel: Server(job, channel).serve
    )
