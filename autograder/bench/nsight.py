"""Profile one call with Nsight Compute. Run as a module, this is the program that ncu watches."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from autograder.bench import Benchmark, Size, load
from autograder.bench.agreement import arguments
from autograder.bench.results import Reason, Untimed
from autograder.course.layout import Assignment, load_course
from autograder.errors import UsageError
from autograder.files import PACKAGE

SUFFIX = ".ncu-rep"
_SECONDS, _MOST_LAUNCHES = 300, 8


def program() -> str:
    if path := shutil.which("ncu") or shutil.which("ncu", path="/usr/local/cuda/bin"):
        return path
    raise UsageError("--profile needs Nsight Compute's ncu. On a cluster, load the CUDA module.")


def profiled_size(benchmark: Benchmark) -> Size:
    return benchmark.sizes[len(benchmark.sizes) // 2]


def profile(assignment: Assignment, benchmark: Benchmark, folder: Path) -> bytes | Untimed:
    """The report. The card's clocks are left alone, since others may be using it."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, f"report{SUFFIX}")
        command = [program(), "--set=full", "--clock-control=none", "--profile-from-start=off"]
        command += [f"--launch-count={_MOST_LAUNCHES}", f"--export={report}", sys.executable]
        command += ["-m", __spec__.name, str(assignment.folder), benchmark.name, str(folder)]
        try:
            done = subprocess.run(
                command, cwd=PACKAGE.parent, capture_output=True, timeout=_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return Untimed(Reason.TIMED_OUT, f"ncu was stopped after {_SECONDS} s.")
        if report.is_file():
            return report.read_bytes()
        return Untimed(Reason.ERROR, (done.stdout + done.stderr).decode(errors="replace").strip())


def _call_once(assignment_folder: Path, name: str, folder: Path) -> None:
    assignment = load_course(assignment_folder.parents[1]).assignment(assignment_folder.name)
    benchmark = next(each for each in load.benchmarks(assignment) if each.name == name)
    function = load.entry_point(assignment, benchmark, folder)
    args = arguments(benchmark, profiled_size(benchmark))
    function(*args)  # compiles and tunes
    with torch.cuda.profiler.profile():
        function(*args)
        torch.cuda.synchronize()


if __name__ == "__main__":
    _call_once(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
