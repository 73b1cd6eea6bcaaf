"""The real GPU that this process grades on."""

import functools

import torch

from autograder.errors import GraderError
from autograder.timing.gpu_lock import GpuLock
from autograder.timing.stopwatch import Stopwatch


class Gpu:
    def __init__(self, grading_gpu: str) -> None:
        properties = torch.cuda.get_device_properties()
        self.name: str = properties.name
        self.cache_bytes: int = properties.L2_cache_size
        self.lock = GpuLock(f"/tmp/autograder-gpu-{properties.uuid}")  # whatever each job's TMPDIR
        self._grading_gpu = grading_gpu

    @property
    def objection(self) -> str:
        """Why times on this card earn no points, if they do not."""
        if "MIG" in self.name:
            return f"{self.name} is a slice of a card"
        if is_too_old():
            return f"{self.name} is not an NVIDIA card from Ampere on"
        if self._grading_gpu.lower() not in self.name.lower():
            return f"the course grades speed on {self._grading_gpu}, and this is {self.name}"
        return ""

    @functools.cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch()

    @functools.cached_property
    def copy_bandwidth(self) -> float:
        """The caller holds the lock, which this may upgrade."""
        self.lock.upgrade()
        return self.stopwatch.copy_bandwidth()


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
    return None if is_too_old() and device == "auto" else Gpu(grading_gpu)


def is_too_old() -> bool:
    """Whether the card is other than an NVIDIA one from Ampere on, which Triton supports."""
    return torch.cuda.get_device_capability() < (8, 0) or bool(torch.version.hip)


def why_passed_over(device: str, emulated: str) -> str:
    """Empty unless there is a card, and `find_gpu` left it out."""
    if device != "auto" or not (torch.cuda.is_available() and is_too_old()):
        return ""
    return (
        f"{torch.cuda.get_device_name()} is not an NVIDIA card from Ampere on, so a right kernel "
        f"may not compile for it or fit it. These verdicts come from an emulated {emulated}. "
        "`make bench` still times what runs on your card, as advice."
    )
