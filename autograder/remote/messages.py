"""One run over an open connection. What comes back is data: bounded, and checked before use."""

import base64
import contextlib
import json
import queue
import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from autograder import validation
from autograder.errors import GraderError
from autograder.remote.login_host import MARK

LARGEST_MESSAGE = 96 << 20  # a file of 64 MiB, in base64
ALL_MESSAGES = 1 << 30
ALL_TEXT = 16 << 20
_HEARTBEAT_SECONDS = 10


class Connection(Protocol):
    """To a process that runs `BOOTSTRAP` on the far side."""

    def send(self, data: Iterable[bytes]) -> None: ...

    def output(self) -> Iterable[bytes]: ...

    def errors(self) -> Iterable[bytes]: ...


BOOTSTRAP = "import json, sys; exec(json.loads(sys.stdin.buffer.readline().decode()))"


@dataclass(frozen=True)
class Message:
    kind: Literal["connected", "started", "text", "file", "exit", "ended"]
    text: str = ""
    name: str = ""
    status: int = 0

    def __post_init__(self) -> None:
        if self.kind == "file" and not re.fullmatch(r"\w[\w.+= -]{0,199}", self.name):
            raise ValueError(f"{self.name[:80]!r} is no plain file name.")

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.text, validate=True)


def exchange(
    connection: Connection, request: bytes, check: Callable[[], None]
) -> Generator[Message, None, None]:
    """Send the request, and yield the far side's messages until it hangs up.

    `check` is called all the while, and may raise. Raises ValueError for a faulty message.
    """
    done, lines = threading.Event(), queue.Queue[bytes | Exception | None](maxsize=4)

    def outgoing() -> Iterator[bytes]:
        yield from (request[i : i + (1 << 20)] for i in range(0, len(request), 1 << 20))
        while not done.wait(_HEARTBEAT_SECONDS):
            yield b"\n"

    def write() -> None:
        with contextlib.suppress(Exception):  # the readers will find that the far side is gone
            connection.send(outgoing())

    def put(item: bytes | Exception | None) -> None:
        while not done.is_set():
            with contextlib.suppress(queue.Full):
                return lines.put(item, timeout=0.2)

    def read(stream: Callable[[], Iterable[bytes]]) -> None:
        try:
            for line in _lines(stream()):
                put(line)
        except Exception as error:
            put(error)
        put(None)

    threading.Thread(target=write, daemon=True).start()
    for stream in (connection.output, connection.errors):
        threading.Thread(target=read, args=(stream,), daemon=True).start()
    open_streams, received, printed = 2, 0, 0
    try:
        while open_streams:
            check()
            try:
                line = lines.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(line, Exception):
                raise line
            if line is None:
                open_streams -= 1
                continue
            for message in _parse(line):
                received += len(message.text) + 100
                printed += len(message.text) * (message.kind == "text")
                if received > ALL_MESSAGES or printed > ALL_TEXT:
                    raise GraderError("The far side sent far more than any run does.")
                yield message
    finally:
        done.set()


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(pending + end) + b"\n"
            pending.clear()
        pending += rest
        if len(pending) > LARGEST_MESSAGE:
            raise ValueError("a file is over 64 MiB.")
    if pending and MARK.encode() not in pending:  # half a message means a lost connection
        yield bytes(pending) + b"\n"


def _parse(line: bytes) -> Iterator[Message]:
    other, mark, message = line.partition(MARK.encode())
    if other:
        yield Message("text", other.decode(errors="replace").rstrip("\r\n") + "\n")
    if mark:
        try:
            yield validation.load(Message, json.loads(message))
        except RecursionError:
            raise ValueError("a message is nested too deeply.") from None
