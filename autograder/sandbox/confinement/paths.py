"""What a worker may read: Python, its packages, the system's programs, and nothing private."""

import contextlib
import glob
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import autograder

_SYSTEM = (
    "/usr /bin /sbin /lib /lib64 /nix/store /etc/alternatives /etc/ld.so.* /etc/passwd /etc/group "
    "/etc/nsswitch.conf /etc/localtime /etc/os-release /etc/fonts /sys/bus /sys/class /sys/devices "
    "/sys/module /sys/kernel/mm"
)


def readable(private: Sequence[str]) -> list[Path]:
    """A folder that holds something private is replaced by the rest of what it holds.

    One that lies within something private stays: the course's .venv, and this package.
    """
    places = [path for pattern in _SYSTEM.split() for path in glob.glob(pattern)]
    places += [sys.prefix, sys.base_prefix, *sys.path, *autograder.__path__]
    places += os.environ.get("LD_LIBRARY_PATH", "").split(":")
    for compiler in (os.environ.get("CC", "gcc"), "nvcc"):  # on a cluster, from a module
        if found := shutil.which(compiler):
            places.append(str(Path(found).resolve().parent.parent))
    hidden = [Path(path).resolve() for path in private]
    paths = {Path(place) for place in places if place.startswith("/") and os.path.exists(place)}
    paths = {path for path in paths | {p.resolve() for p in paths} if not _holds_a_home(path)}
    holders = {folder for secret in hidden for folder in secret.parents}
    kept = {part for path in paths for part in _without(path, hidden, holders)}
    return sorted(path for path in kept if kept.isdisjoint(path.parents))


def devices(with_gpu: bool) -> list[Path]:
    """Not all of /dev: students would share /dev/shm."""
    names = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]
    if with_gpu:
        names += glob.glob("/dev/nvidia*") + glob.glob("/dev/dxg")
    return [Path(name) for name in names]


def exposed(private: Sequence[str], readable: Sequence[Path]) -> list[str]:
    """The private paths that this process can still read something in."""
    ours = [*readable, Path.cwd(), Path("/proc"), Path("/dev")]
    return [path for path in private if _can_read(Path(path), ours)]


def _holds_a_home(path: Path) -> bool:
    return path in (Path("/"), Path("/home"), Path("/tmp"), Path.home())


def _without(path: Path, hidden: list[Path], holders: set[Path]) -> Iterator[Path]:
    real = path.resolve()
    if real in hidden:
        return
    if real not in holders:
        yield path
    elif os.access(path, os.R_OK):
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _without(child, hidden, holders)


def _can_read(path: Path, ours: Sequence[Path]) -> bool:
    """A private folder may hold the .venv, or be / itself, so what is ours does not count."""
    with contextlib.suppress(OSError, StopIteration):
        while True:  # down the first entry of each folder, which may be of any depth
            path = next(
                file
                for file in ([path] if path.is_file() else path.iterdir())
                if not (file.is_symlink() or any(place.is_relative_to(file) for place in ours))
                and (file.is_dir() or file.is_file())
            )
            if path.is_file():
                path.open("rb").close()
                return True
    return False
