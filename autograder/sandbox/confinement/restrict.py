"""What a worker gives up for good before it runs any student code."""

import contextlib
import os
import resource
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
import torch

from autograder.sandbox import limits
from autograder.sandbox.confinement import seccomp, system
from autograder.sandbox.protocol import Job, Sandbox

_PROC = "self cpuinfo meminfo stat devices modules filesystems driver sys/vm sys/kernel/osrelease"


class LayerUnavailable(Exception):
    """This machine does not offer one of the sandbox's layers."""

    def __init__(self, layer: str, cause: BaseException) -> None:
        super().__init__(f"{type(cause).__name__}: {cause}")
        self.layer = layer


@contextlib.contextmanager
def using(layer: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LayerUnavailable(layer, error) from error


def restrict(
    sandbox: Sandbox, readable: Sequence[Path], devices: Sequence[Path], user: int, job: Job
) -> None:
    on_gpu = job.device == "cuda"
    scratch, in_namespaces = Path(sandbox.scratch), "namespaces" in sandbox.layers
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, limits.FILE_BYTES)
    if not on_gpu:  # CUDA reserves far more than it uses; there the supervisor's count has to do
        _limit(resource.RLIMIT_DATA, psutil.Process().memory_info().data + limits.MEMORY_BYTES)
    if "user" in sandbox.layers:
        with using("user"):
            _become(user, scratch, devices)
    if _counted_apart(sandbox):
        _limit(resource.RLIMIT_NPROC, limits.THREADS)
    if sandbox.layers:
        system.drop_capabilities()
    # compute-sanitizer needs two more rights, which inside the namespaces reach no other process.
    for_sanitizer = on_gpu and job.file.endswith(".cu") and in_namespaces and os.geteuid() != 0
    if "landlock" in sandbox.layers:
        # CUDA writes its threads' names under /proc, in each process that uses it.
        writable = [*devices, Path("/proc" if for_sanitizer else "/proc/self")]
        with using("landlock"):
            _landlock(scratch, readable, writable, in_namespaces)
    if "seccomp" in sandbox.layers:
        with using("seccomp"):
            seccomp.apply(in_namespaces=in_namespaces, for_sanitizer=for_sanitizer)


def _counted_apart(sandbox: Sandbox) -> bool:
    """Whether RLIMIT_NPROC leaves the user's other processes out: a namespace's does from 5.14."""
    version = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
    return "user" in sandbox.layers or ("namespaces" in sandbox.layers and version >= (5, 14))


def _limit(kind: int, amount: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard == resource.RLIM_INFINITY or amount < hard:
        resource.setrlimit(kind, (amount, amount))


def _become(user: int, scratch: Path, devices: Sequence[Path]) -> None:
    usable = [path for path in devices if path.is_char_device() and os.access(path, os.W_OK)]
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    system.prctl(system.PR_SET_DUMPABLE, 1)  # or /proc/self, which CUDA writes to, is root's
    needed = [os.__file__, torch.__file__, __file__, str(scratch)]
    needed += [str(path) for path in usable if path.name == "nvidiactl"]
    for name in needed:
        if not os.access(name, os.R_OK):
            raise PermissionError(f"an unprivileged user cannot read {name}")


def _landlock(
    scratch: Path, readable: Sequence[Path], writable: Sequence[Path], in_namespaces: bool
) -> None:
    from py_landlock import AccessFs, Landlock, get_abi_version  # without it, the other layers do

    get_abi_version()  # raises where the kernel has no Landlock
    rules = Landlock(strict=False)
    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    write = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.IOCTL_DEV | AccessFs.TRUNCATE
    process = [Path("/proc")] if in_namespaces else [Path("/proc", name) for name in _PROC.split()]
    for access, paths in ((read, [*readable, *process]), (write, writable)):
        for path in filter(os.path.exists, paths):
            rules.add_path_rule(path, access=access | (AccessFs.READ_DIR if path.is_dir() else 0))
    rules.add_path_rule(scratch, access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.apply()
