"""What the pinned torch needs of a machine. Set-up uses this too, so it runs on a bare Python."""

import contextlib
import re
import subprocess
import sys

NEWEST_PYTHON = (3, 14)
PINNED_CUDA = 13


def python_problem() -> str:
    if sys.version_info[:2] <= NEWEST_PYTHON:
        return ""
    newest = ".".join(map(str, NEWEST_PYTHON))
    return (
        f"Python {sys.version_info[0]}.{sys.version_info[1]} is too new for the course's torch and "
        f"Triton, which need {newest} or earlier. Try: make PYTHON=python{newest} ..."
    )


def driver_problem(cuda: int = PINNED_CUDA) -> str:
    """Why a torch that was built for this major version of CUDA would not see the GPU."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        shown = subprocess.run(["nvidia-smi"], capture_output=True, timeout=30, check=False).stdout
        found = re.search(rb"CUDA Version: *(\d+)", shown)
        if found and int(found[1]) < cuda:
            return (
                f"The NVIDIA driver is too old: it supports CUDA {int(found[1])}, and torch needs "
                f"CUDA {cuda}, so it will see no GPU. Update the driver, or see docs/setup.md."
            )
    return ""
