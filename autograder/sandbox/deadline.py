"""Time limits that leave out a suspension: Ctrl-Z, a suspended Slurm job, or a laptop asleep."""

import select
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_STEP, _LONGEST_STEP = 0.1, 0.5


class Deadline:
    """It waits in short steps. One that took far longer was a suspension, and counts for little."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._spent, self._last = seconds, 0.0, time.monotonic()

    def spent(self) -> float:
        before, self._last = self._last, time.monotonic()
        self._spent += min(self._last - before, _LONGEST_STEP)
        return self._spent

    def wait(
        self, to_read: Sequence[socket.socket], to_write: Sequence[socket.socket] = ()
    ) -> list[socket.socket]:
        """Until any is ready. Returns those that can be read, or raises TimeoutError."""
        while (left := self._seconds - self.spent()) > 0:
            readable, writable, _ = select.select(to_read, to_write, [], min(left, _STEP))
            if readable or writable:
                return readable
        raise TimeoutError


@dataclass(frozen=True)
class TimedChannel:
    """A socket under a Deadline. Its own timeout would run on through a suspension."""

    channel: socket.socket
    deadline: Deadline

    def recv_into(self, buffer: Any, /) -> int:
        self.deadline.wait([self.channel])
        return self.channel.recv_into(buffer)

    def read_to_end(self) -> bytes:
        content, buffer = b"", bytearray(1 << 16)
        while count := self.recv_into(buffer):
            content += buffer[:count]
        return content

    def sendall(self, data: Any, /) -> None:
        rest = memoryview(data)
        while len(rest):
            self.deadline.wait([], [self.channel])
            rest = rest[self.channel.send(rest, socket.MSG_DONTWAIT) :]
