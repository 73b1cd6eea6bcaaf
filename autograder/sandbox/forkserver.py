"""The fork server: it has torch and Triton imported, and forks a supervisor for each worker.

It starts as a fresh program, so it has seen nothing private, and it never touches CUDA.
"""

import gc
import json
import os
import signal
import socket
from functools import partial

from autograder.sandbox import supervisor
from autograder.sandbox.protocol import Job, Sandbox
from autograder.sandbox.supervisor import MakeServer


def serve(control: socket.socket, make_server: MakeServer) -> None:
    gc.freeze()  # or a collection in each worker would copy every page
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, fds, _, _ = socket.recv_fds(control, 1 << 20, 2)
        if not message:
            os._exit(0)
        supervisor.fork(partial(_supervise, make_server, control, message, fds))
        for fd in fds:
            os.close(fd)


def _supervise(
    make_server: MakeServer, control: socket.socket, message: bytes, fds: list[int]
) -> None:
    control.close()
    job, sandbox = json.loads(message)
    channel, pipe = (socket.socket(fileno=fd) for fd in fds)
    supervisor.supervise(make_server, Job(**job), Sandbox(**sandbox), channel, pipe)
