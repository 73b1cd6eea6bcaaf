"""The few system calls that Python 3.10 does not offer."""

import ctypes
import os
from typing import Any

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP = 1, 4, 22
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *args: Any) -> None:
    converted = [
        os.fsencode(arg)
        if isinstance(arg, str | os.PathLike)
        else ctypes.c_ulong(arg)
        if isinstance(arg, int)
        else arg
        for arg in args
    ]
    if getattr(_libc, name)(*converted) < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")


def prctl(option: int, first: Any, second: Any = 0) -> None:
    call("prctl", option, first, second, 0, 0)


def drop_capabilities() -> None:
    """With no new privileges, not even root regains any by running a program."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    call("capset", (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
