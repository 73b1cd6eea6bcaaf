"""A worker's scratch folder: whether it is past its limits, and whether its disk has room."""

import contextlib
import errno
import os
import tempfile
from pathlib import Path

from autograder.files import walk
from autograder.sandbox import limits

_ROOM = 8 << 20  # more than compiling a kernel writes


def broken_limit(scratch: Path) -> str:
    stored = 0
    for folder, _, files in walk(scratch):
        if len(folder.parts) - len(scratch.parts) > limits.FOLDER_DEPTH:
            return "folders"
        for name in [".", *files]:
            with contextlib.suppress(OSError):
                stored += max(1 << 16, os.lstat(os.path.join(folder, name)).st_size)
        if stored > limits.SCRATCH_BYTES:
            return "files"
    return ""


def disk_fault(scratch: Path, said: str) -> OSError | None:
    """Why this disk may have caused a worker's failure, of which it `said` this.

    The disk may have room again by now, and a compiler reports a full one only in words.
    """
    for number in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.ENFILE):
        if os.strerror(number) in said:
            return OSError(number, os.strerror(number))
    try:
        with tempfile.TemporaryFile(dir=scratch.parent) as trial:
            os.posix_fallocate(trial.fileno(), 0, _ROOM)
    except OSError as error:
        return error
    return None
