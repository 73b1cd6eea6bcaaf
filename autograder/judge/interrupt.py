"""Stop a run from another thread, once nobody wants its verdict."""

import contextlib
import socket
import threading
import weakref

from autograder.errors import GraderError
from autograder.sandbox.forkserver_client import ForkServer
from autograder.sandbox.protocol import Job, Sandbox


class Interrupted(GraderError):
    """The run was stopped, and has no verdict."""


class InterruptibleForkServer(ForkServer):
    """It ends the workers, so the judge unwinds at its next request and never in mid-statement."""

    def __init__(self, *, for_gpu: bool) -> None:
        super().__init__(for_gpu=for_gpu)
        self.interrupted = False
        self._lock = threading.Lock()
        self._supervisors = weakref.WeakSet[socket.socket]()

    def spawn(self, job: Job, sandbox: Sandbox) -> tuple[socket.socket, socket.socket]:
        with self._lock:
            if self.interrupted:
                raise Interrupted
            channel, supervisor_pipe = super().spawn(job, sandbox)
            self._supervisors.add(supervisor_pipe)
        return channel, supervisor_pipe

    def interrupt(self) -> None:
        """End every worker, and start no other until `interrupted` is reset."""
        with self._lock:
            self.interrupted = True
            for pipe in self._supervisors:
                with contextlib.suppress(OSError):  # it is closed already
                    pipe.shutdown(socket.SHUT_WR)
