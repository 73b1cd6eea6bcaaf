"""The warm parent: it imports torch and Triton once, then forks a keeper for each worker.

It starts as a fresh program, so it has seen nothing private, and it never touches CUDA.
"""

import gc
import json
import os
import signal
import socket
from functools import partial

from triton.runtime.cache import triton_key

from autograder import schema
from autograder.protocol import Job, Sandbox
from autograder.worker import keeper
from autograder.worker.emulator import warm_up


def main(control_fd: int, for_gpu: bool) -> None:
    control = socket.socket(fileno=control_fd)
    warm_up()
    if for_gpu:
        triton_key()  # hashes all of Triton, for the names of cached kernels
    gc.freeze()  # or a collection in each worker would copy every page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, fds, _, _ = socket.recv_fds(control, 1 << 20, 2)
        if not message:
            os._exit(0)
        keeper.fork(partial(_keep, control, message, fds))
        for fd in fds:
            os.close(fd)


def _keep(control: socket.socket, message: bytes, fds: list[int]) -> None:
    control.close()
    job, sandbox = json.loads(message)
    channel, lifeline = (socket.socket(fileno=fd) for fd in fds)
    keeper.keep(schema.load(Job, job), schema.load(Sandbox, sandbox), channel, lifeline)
