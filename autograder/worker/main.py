"""The fork server's program: warm up, check the emulator, then start workers on request."""

import contextlib
import functools
import importlib
import json
import socket

from triton.backends.nvidia import driver
from triton.runtime.build import platform_key
from triton.runtime.cache import triton_key

from autograder.emulator import selfcheck
from autograder.emulator.launch import warm_up
from autograder.sandbox import forkserver, supervisor
from autograder.worker.server import Server

_IMPORTED_BY_EACH_WORKER = (
    *("py_landlock", "numpy.ctypeslib", "triton.compiler.code_generator"),
    "triton.experimental.gluon.nvidia.hopper",
)


def main(control_fd: int, selfcheck_fd: int, for_gpu: bool) -> None:
    for name in _IMPORTED_BY_EACH_WORKER:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    warm_up()
    with socket.socket(fileno=selfcheck_fd) as report:  # in a fork, beside the first task
        supervisor.fork(lambda: report.sendall(json.dumps(selfcheck.find_problem()).encode()))
    if for_gpu:
        _prepare_compiler()
    forkserver.serve(
        socket.socket(fileno=control_fd), lambda job, channel: Server(job, channel).serve
    )


def _prepare_compiler() -> None:
    """Once, what each worker on the GPU would do for itself. None of it touches the card."""
    triton_key()  # hashes all of Triton, for the names of cached kernels
    with contextlib.suppress(Exception):  # the trial kernel will say what is missing
        platform_key()
        driver.library_dirs()
    if hasattr(driver, "make_launcher"):
        # Triton 3.6 builds a C extension for each signature, in half the time without -O3.
        build = driver.compile_module_from_src
        driver.compile_module_from_src = functools.partial(build, ccflags=["-O0"])
