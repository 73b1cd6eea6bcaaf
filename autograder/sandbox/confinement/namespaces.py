"""New PID, network, IPC and mount namespaces, with a root that holds only what a worker needs.

bubblewrap does this job, but it has to start a program, and a worker is only forked.
"""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from autograder.sandbox.confinement.system import call

_NEW_MOUNTS, _NEW_IPC, _NEW_USER = 0x20000, 0x8000000, 0x10000000
_NEW_PID, _NEW_NET = 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEV, _NO_EXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}


def unshare() -> None:
    """The caller's next child becomes process 1 of the new PID namespace."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", _NEW_PID | _NEW_NET | _NEW_IPC | (_NEW_USER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def change_root(scratch: Path, readable: Sequence[Path], devices: Sequence[Path]) -> None:
    """To be called by process 1. Everything keeps its path, and only `scratch` is writable."""
    call("unshare", _NEW_MOUNTS)
    call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)
    root = scratch.with_name("root")
    root.mkdir(exist_ok=True)
    call("mount", "tmpfs", root, "tmpfs", _NO_SUID, "mode=755,size=1m")
    os.umask(0o022)
    for path in readable:
        _bind(path, root)
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), line.split()[4])
        if root in Path(point).parents and os.path.exists(point):
            _make_read_only(point)
    for path in (*devices, scratch):
        _bind(path, root)
    (root / "proc").mkdir()
    call("mount", "proc", root / "proc", "proc", _NO_SUID | _NO_DEV | _NO_EXEC, None)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        (root / "dev" / name).symlink_to(f"/proc/self/fd/{number}")
    os.chdir(root)
    call("syscall", _PIVOT_ROOT[platform.machine()], ".", ".")
    call("umount2", ".", 2)  # detach the old root
    _make_read_only("/")


def _bind(path: Path, root: Path) -> None:
    target = root / path.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    call("mount", path, target, None, _BIND | _RECURSIVE, None)


def _make_read_only(point: str) -> None:
    locked = os.statvfs(point).f_flag & (_NO_DEV | _NO_EXEC)  # a user namespace must keep these
    call("mount", None, point, None, _REMOUNT | _BIND | _READ_ONLY | _NO_SUID | locked, None)
