"""doctor: what this machine has, what it lacks, and how to get it."""

import importlib.metadata
import platform
import shutil
import sys
from collections.abc import Iterator

import typer

from autograder import __version__, compatibility
from autograder.cli import options as opt
from autograder.course.layout import Course, load_course
from autograder.errors import GraderError
from autograder.judge.grader import Grader, Options
from autograder.sandbox.limits import LAYERS
from autograder.sandbox.protocol import Job

_PACKAGES = ("torch", "triton", "numpy", "pytest", "pytest-json-report", "psutil")
_REMEDIES = {
    "namespaces": "They need root, or unprivileged user namespaces.",
    "user": "Only root can become another user; the other layers do without.",
    "landlock": "It needs Linux 5.13 or later, and `pip install py-landlock`.",
    "seccomp": "It needs an x86-64 or arm64 Linux.",
}
OK, NOTE, BROKEN = "ok", "note", "BROKEN"


def doctor(course: opt.CourseDir = None, on: opt.On = None) -> None:
    """Check the packages, emulator, GPU and sandbox. Exits with 3 if grading cannot work.

    Example: autograder doctor
    """
    found, broken = load_course(course), False
    if on:
        from autograder.remote import commands
        from autograder.remote.machine import Machine

        with Machine(found, on).announced() as machine:
            raise typer.Exit(commands.doctor(machine, found))
    for status, topic, text in _examine(found):
        print(f"{status:7}{topic:20}{text}")
        broken |= status == BROKEN
    raise typer.Exit(3 if broken else 0)


def _examine(course: Course) -> Iterator[tuple[str, str, str]]:
    yield OK, "autograder", __version__
    yield OK, "python", f"{platform.python_version()} at {sys.executable}"
    if problem := compatibility.python_problem():
        yield NOTE, "python", problem
    if course.assignments():  # --on sends none
        yield from _course(course)
    if sys.platform != "linux":
        yield BROKEN, "system", "Triton runs on Linux only. Use --on, or see docs/setup.md."
        return
    complete = True
    for name in _PACKAGES:
        try:
            yield OK, name, importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            complete = False
            yield BROKEN, name, f"Missing: pip install -c constraints.txt {name}"
    if complete:
        try:
            with Grader(course, Options(unconfined=True)) as grader:
                yield _emulator(grader)
                yield _gpu(grader)
                yield from _confinement(grader)
        except GraderError as error:
            yield BROKEN, "worker", str(error)


def _course(course: Course) -> Iterator[tuple[str, str, str]]:
    names = ", ".join(assignment.name for assignment in course.assignments())
    yield OK, "course", f"{course.root}: {names}"
    if not any(assignment.hidden_tests.is_dir() for assignment in course.assignments()):
        yield NOTE, "hidden tests", "None here. Instructors name their checkout with --course."
    elif course.secret is None:
        yield NOTE, "secret seed", "None yet, so hidden tests use a default. Run `autograder init`."
    if any(task.file.endswith(".cu") for each in course.assignments() for task in each.tasks):
        yield _nvcc()


def _nvcc() -> tuple[str, str, str]:
    if path := shutil.which("nvcc"):
        return OK, "nvcc", path
    remedy = "Install the CUDA toolkit, or `module load cuda`."
    return NOTE, "nvcc", f"Not on the PATH, so tasks in CUDA C++ are pending. {remedy}"


def _emulator(grader: Grader) -> tuple[str, str, str]:
    try:
        grader.check_emulator()
    except GraderError as error:
        return BROKEN, "emulator", str(error)
    return OK, "emulator", "passed a right kernel, and caught an out-of-bounds one"


def _gpu(grader: Grader) -> tuple[str, str, str]:
    import torch

    if gpu := grader.gpu:
        caveat = f" Speed points stay pending: {gpu.objection}." if gpu.objection else ""
        return NOTE if caveat else OK, "GPU", f"{gpu.name} ran a Triton kernel.{caveat}"
    built_for = int(float(torch.version.cuda or compatibility.PINNED_CUDA))
    if not torch.cuda.is_available() and (problem := compatibility.driver_problem(built_for)):
        return NOTE, "GPU", problem
    reason = "None is visible"
    if torch.cuda.is_available():
        reason = f"{torch.cuda.get_device_name()} is not an NVIDIA card from Ampere on"
    elif shutil.which("nvidia-smi") and torch.version.cuda is None:
        reason = (
            "This torch is built for the CPU only; delete .venv and run make on the GPU machine"
        )
    return NOTE, "GPU", f"{reason}. The interpreter judges correctness, and speed is pending."


def _confinement(grader: Grader) -> Iterator[tuple[str, str, str]]:
    launcher = grader.launcher
    launcher.start(Job("cpu", "", "empty.py"), {"empty.py": ""}, [grader.course.root]).stop()
    for layer in LAYERS:
        if layer in launcher.layers:
            yield OK, layer, "confines student code"
        else:
            yield NOTE, layer, f"Unavailable ({launcher.unavailable[layer]}). {_REMEDIES[layer]}"
    if not {"namespaces", "landlock", "user"} & set(launcher.layers):
        yield NOTE, "confinement", "None. Grading other people's code needs --unconfined."


COMMANDS = (doctor,)
