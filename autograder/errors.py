"""The two ways a command stops without a result. A student's mistake is neither: it is a grade.

This runs on a bare Python 3.8.
"""

import contextlib
import errno
import sys
from collections.abc import Iterator

_FREE_SPACE = "Free some space there, or use another folder"
_CHECK_DISK = "Check that disk, or use another folder"
# By name, since not every system has every number.
_REMEDIES = {
    **dict.fromkeys(("ENOSPC", "EDQUOT"), _FREE_SPACE),
    **dict.fromkeys(("EIO", "EROFS", "ESTALE", "ENODEV", "EUCLEAN", "EREMOTEIO"), _CHECK_DISK),
    **dict.fromkeys(("ENOTCONN", "ETIMEDOUT", "EHOSTDOWN", "EHOSTUNREACH"), _CHECK_DISK),
    **dict.fromkeys(("ENOMEM", "ENOBUFS", "EAGAIN"), "Close other programs, or lower --jobs"),
    **dict.fromkeys(("EMFILE", "ENFILE"), "Raise the limit on open files (ulimit -n)"),
    "EFBIG": "Raise the limit on a file's size (ulimit -f)",
}


class UsageError(Exception):
    """Bad usage or unreadable input: exit status 2."""


class GraderError(Exception):
    """The grader or the machine failed: exit status 3."""


class MachineFault(GraderError):
    """A disk is full or broken, or the like: going on to the next student would not help."""


def require_linux() -> None:
    if sys.platform != "linux":
        raise GraderError("Triton runs on Linux only. Use --on, or the container: docs/setup.md.")


def is_machine_fault(error: OSError) -> bool:
    """Whether the machine is at fault, as with a full disk, and not the file that was handled."""
    return bool(_remedy(error))


def machine_fault(error: OSError, doing: str = "") -> MachineFault:
    """One line, with the remedy. `doing` is such as "write out/results.json"."""
    doing = doing or (f"use {error.filename}" if error.filename else "read or write a file")
    remedy = _remedy(error) or _CHECK_DISK
    return MachineFault(f"Cannot {doing}: {error.strerror or error}. {remedy}, and run this again.")


@contextlib.contextmanager
def machine_faults(doing: str) -> "Iterator[None]":
    """Turn the machine's faults into a MachineFault, and let other errors through."""
    try:
        yield
    except OSError as error:
        if is_machine_fault(error):
            raise machine_fault(error, doing) from error
        raise
    except MemoryError as error:
        raise machine_fault(OSError(errno.ENOMEM, "Out of memory"), doing) from error


def _remedy(error: OSError) -> str:
    if str(error.strerror).startswith("No usable temporary directory"):  # tempfile calls it ENOENT
        return "Set TMPDIR to a folder with free space"
    return next((text for name, text in _REMEDIES.items() if _is(error, name)), "")


def _is(error: OSError, name: str) -> bool:
    return error.errno == getattr(errno, name, -1)
