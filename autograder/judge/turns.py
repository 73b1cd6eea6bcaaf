"""The turns that graders on one machine take on a card, by locks on two files."""

import contextlib
import fcntl
import os
from collections.abc import Iterator


class Turns:
    def __init__(self, name: str) -> None:
        """`name` is a path, the same for all who share the card."""
        self._name = name
        self._mode = 0
        self._held = contextlib.ExitStack()

    def shared(self) -> contextlib.AbstractContextManager[None]:
        """Beside other sharers. Within a turn of either kind, this is that turn."""
        return contextlib.nullcontext() if self._mode else self._turn(fcntl.LOCK_SH)

    def alone(self) -> contextlib.AbstractContextManager[None]:
        return self._turn(fcntl.LOCK_EX)

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        """Within a turn: let others have the card, and then queue for it again."""
        self._held.close()
        try:
            yield
        finally:
            self._take()

    @contextlib.contextmanager
    def _turn(self, mode: int) -> Iterator[None]:
        self._mode = mode
        try:
            self._take()
            yield
        finally:
            self._mode = 0
            self._held.close()

    def _take(self) -> None:
        """All queue at one gate, or a stream of sharers would keep a timing waiting for ever."""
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
