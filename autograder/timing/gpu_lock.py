"""A shared or exclusive lock on one GPU, for all the graders on a machine.

It calls flock itself. filelock's shared lock needs a database that every holder can write, and
graders may run as different users.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator


class GpuLock:
    def __init__(self, name: str) -> None:
        """`name` is a path, the same for all who share the card."""
        self._name = name
        self._mode = 0
        self._held = contextlib.ExitStack()

    def shared(self) -> contextlib.AbstractContextManager[None]:
        """For correctness runs. Re-entrant: if this process already holds the lock, do nothing."""
        return contextlib.nullcontext() if self._mode else self._hold(fcntl.LOCK_SH)

    def exclusive(self) -> contextlib.AbstractContextManager[None]:
        """For timing, which nothing else on the GPU may disturb."""
        return self._hold(fcntl.LOCK_EX)

    def upgrade(self) -> None:
        """Make the held lock exclusive for the rest of its block. Others may have a turn first."""
        if self._mode != fcntl.LOCK_EX:
            with self.released():
                self._mode = fcntl.LOCK_EX

    @contextlib.contextmanager
    def released(self) -> Iterator[None]:
        """Release the held lock for the block, then wait to take it again."""
        self._held.close()
        try:
            yield
        finally:
            self._take()

    @contextlib.contextmanager
    def _hold(self, mode: int) -> Iterator[None]:
        self._mode = mode
        try:
            self._take()
            yield
        finally:
            self._mode = 0
            self._held.close()

    def _take(self) -> None:
        """Everyone waits at one gate first, or shared holders could starve an exclusive one.

        Timings come to the gate one at a time, so a sharer does not wait for all of them.
        """
        if self._mode == fcntl.LOCK_EX:
            fcntl.flock(self._held.enter_context(_opened(f"{self._name}.queue")), fcntl.LOCK_EX)
        with _opened(f"{self._name}.gate") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(self._held.enter_context(_opened(f"{self._name}.lock")), self._mode)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[int]:
    """Linux refuses O_CREAT on another user's file in /tmp, even if it may be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW)
        os.fchmod(descriptor, 0o444)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
