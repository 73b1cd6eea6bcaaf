"""The card that grades, and the turns that graders on one machine take on it."""

import contextlib
import fcntl
import functools
import os
from collections.abc import Iterator

import torch

from autograder.errors import GraderError
from autograder.stopwatch import Stopwatch


class Gpu:
    def __init__(self, grading_gpu: str) -> None:
        properties = torch.cuda.get_device_properties()
        self.name: str = properties.name
        self.cache_bytes: int = properties.L2_cache_size
        self._grading_gpu = grading_gpu
        self._lock_name = f"/tmp/autograder-gpu-{properties.uuid}"  # whatever each job's TMPDIR
        self._alone = False

    @property
    def objection(self) -> str:
        """Why times on this card earn no points, if they do not."""
        if "MIG" in self.name:
            return f"{self.name} is a slice of a card"
        if self._grading_gpu.lower() not in self.name.lower():
            return f"the course grades speed on {self._grading_gpu}, and this is {self.name}"
        return ""

    @functools.cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch()

    @functools.cached_property
    def copy_bandwidth(self) -> float:
        return self.stopwatch.copy_bandwidth()

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        with contextlib.nullcontext() if self._alone else self._lock(fcntl.LOCK_SH):
            yield

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with self._lock(fcntl.LOCK_EX):
            self._alone = True
            try:
                yield
            finally:
                self._alone = False

    @contextlib.contextmanager
    def _lock(self, mode: int) -> Iterator[None]:
        """All queue at one gate, or a stream of sharers would keep a timing waiting for ever."""
        gate, lock = _open(f"{self._lock_name}.gate"), _open(f"{self._lock_name}.lock")
        try:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(lock, mode)
            fcntl.flock(gate, fcntl.LOCK_UN)
            yield
        finally:
            os.close(gate)
            os.close(lock)


def find_gpu(device: str, grading_gpu: str) -> Gpu | None:
    """`auto` passes over a card older than Ampere, which the course's kernels may not fit."""
    if device == "cpu":
        return None
    if not torch.cuda.is_available():
        if device == "cuda":
            raise GraderError(
                "--device cuda was given, but torch sees no GPU. Try `autograder doctor`."
            )
        return None
    too_old = torch.cuda.get_device_capability() < (8, 0) or torch.version.hip
    return None if too_old and device == "auto" else Gpu(grading_gpu)


def _open(path: str) -> int:
    """Linux refuses O_CREAT on another user's file in /tmp, even if it may be read."""
    try:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW)
        os.fchmod(descriptor, 0o444)
        return descriptor
