"""A program that prints a 7z archive's members: for each, a line of JSON and then its content.

py7zr bounds neither its time nor its memory, so it gets a process of its own, with limits.
Exit status 4 means that the archive is at fault, and 1 that the machine is.
"""

import contextlib
import errno
import json
import resource
import sys
from collections.abc import Iterator
from typing import Any

import py7zr

_LIMITS = {resource.RLIMIT_AS: 3 << 30, resource.RLIMIT_CPU: 120, resource.RLIMIT_CORE: 0}


class _Printer:
    """py7zr writes the content of one file after another to this, in the order of its index."""

    def __init__(self, files: Iterator[Any]) -> None:
        self._files, self._left = files, 0

    def next_with_content(self) -> bool:
        for file in self._files:
            self._left = file.uncompressed
            line = json.dumps([file.filename, self._left, not file.is_symlink])
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()  # one that is too large is refused before it is unpacked
            if self._left:
                return True
        return False

    def create(self, name: str) -> "_Printer":
        return self

    def write(self, data: bytes) -> int:
        if not self._left:
            self.next_with_content()
        if len(data) > self._left:
            raise ValueError("a file is larger than its index says")
        self._left -= len(data)
        return sys.stdout.buffer.write(data)

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        pass


def main(path: str) -> int:
    for kind, amount in _LIMITS.items():
        with contextlib.suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(kind, (amount, resource.getrlimit(kind)[1]))
    try:
        with open(path, "rb") as file, py7zr.SevenZipFile(file) as archive:
            if archive.needs_password():
                raise py7zr.PasswordRequired
            printer: Any = _Printer(f for f in archive.files if not (f.is_directory or f.is_socket))
            printer.next_with_content()
            archive.extractall(factory=printer)
            printer.next_with_content()
    except py7zr.PasswordRequired:
        print("it is protected by a password", file=sys.stderr)
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL, errno.EOVERFLOW):
            raise
        print("it is damaged, or uses a rare compression method", file=sys.stderr)
    else:
        return 0
    return 4


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
