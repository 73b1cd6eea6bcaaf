"""A connection through the system's ssh. There is one for a run, and so one login."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from autograder.errors import GraderError
from autograder.remote.messages import BOOTSTRAP

_OPTIONS = (
    *("ServerAliveInterval=15", "ServerAliveCountMax=4", "ConnectTimeout=30"),
    # What a user's config does for an interactive login. Student code runs at the far end.
    *("RemoteCommand=none", "ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no"),
)


def program(name: str = "ssh") -> str:
    if path := shutil.which(name):
        return path
    raise GraderError(f"There is no {name} on this machine. Install OpenSSH's client.")


class _Ssh:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def send(self, data: Iterable[bytes]) -> None:
        assert self._process.stdin
        with self._process.stdin as pipe:
            for part in data:
                pipe.write(part)
                pipe.flush()

    def output(self) -> Iterator[bytes]:
        return _chunks(self._process.stdout)

    def errors(self) -> Iterator[bytes]:
        return _chunks(self._process.stderr)


def _chunks(pipe: IO[bytes] | None) -> Iterator[bytes]:
    assert pipe
    with pipe:
        yield from iter(lambda: pipe.read1(1 << 16), b"")  # type: ignore[attr-defined]


@contextlib.contextmanager
def connect(host: str, config: Path | None) -> Iterator[_Ssh]:
    """ssh asks for a password or a second factor on the terminal itself."""
    options = [word for option in _OPTIONS for word in ("-o", option)]
    options += ["-F", str(config)] if config else []
    command = [program(), "-T", *options, "--", host, f"python3 -c '{BOOTSTRAP}'"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        yield _Ssh(process)
    finally:
        process.terminate()  # the far side ends the job when its input ends
        process.wait()
