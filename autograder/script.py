"""For the scripts among an assignment's files: a kernel file's flags, and a GPU on any machine."""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autograder.course import PACKAGE, Assignment, load_course
from autograder.errors import UsageError
from autograder.text import printable


def main(file: str, forward: str, backward: str | None = None) -> None:
    """Run the kernel file `file` as a script. `forward` and `backward` are its tasks' ids.

    For a given file, which has no task, they name its benchmark instead.
    """
    path = Path(file).resolve()
    parser = argparse.ArgumentParser(
        description=f"Test or time {path.name}. With no flag, its tests run.",
        epilog=f"Example: python {path.name} --test-forward",
    )
    flag = parser.add_argument
    flag("--test-forward", action="store_true", help="test the forward pass")
    flag("--test-backward", action="store_true", help="test the backward pass")
    flag("--time-with-size", action="store_true", help="time it against torch across sizes")
    flag("--benchmark", metavar="PATH", help="also sweep its settings; plots go in the folder PATH")
    asked = parser.parse_args()
    if asked.test_backward and not backward:
        parser.error(f"{path.name} has no backward pass to test.")
    timing = asked.time_with_size or asked.benchmark is not None
    if not (timing or asked.test_forward or asked.test_backward):
        asked.test_forward, asked.test_backward = True, bool(backward)
    both = [forward, *filter(None, [backward])]
    tested = both[:1] * asked.test_forward + both[1:] * asked.test_backward
    try:
        assignment = _assignment_of(path)
    except UsageError as error:
        parser.error(printable(str(error)))

    status = 0
    if tested and any(task.id == forward for task in assignment.tasks):
        status = _autograder("test", assignment, tested)
    elif tested:
        status = _check_given(assignment, forward, asked.test_forward, asked.test_backward)
    if timing and not status:
        sweep = [] if asked.benchmark is None else ["--sweep", f"--out={asked.benchmark}"]
        status = _autograder("bench", assignment, both, *sweep)
    sys.exit(status)


@contextlib.contextmanager
def any_gpu(folder: Path) -> Iterator[None]:
    """Inside, "cuda" is the real GPU, or an emulated one if there is none. Use it once a process.

    A stub or a faulty kernel in `folder` ends the program with its line, not with a traceback.
    """
    import torch

    from autograder.protocol import Job
    from autograder.worker.emulator import Emulator, warm_up
    from autograder.worker.exceptions import explain
    from autograder.worker.journal import Fault, Journal

    journal = Journal(str(folder.resolve()))
    devices: Any = contextlib.nullcontext()
    if not torch.cuda.is_available():
        print(
            "There is no GPU, so the kernels run on an emulated one, far more slowly.", flush=True
        )
        warm_up()
        emulator = Emulator(journal, Job("cpu", journal.root), lambda tensor: "", lambda: None)
        emulator.install(_Bystander())
        devices = emulator.devices()
    try:
        with devices:
            yield
    except Fault:
        pass
    except Exception as error:
        finding = explain(error, journal)
        if finding.kind == "exception":
            raise
        journal.fail(finding)
    for finding in journal.faults.values():
        place = f"{finding.file}:{finding.line}: " if finding.file else ""
        sys.exit(printable(f"{place}{finding.message} `make test` says more."))


class _Bystander:
    """An observer of launches that wants to know nothing."""

    tunes_for_speed = False

    def compiling(self) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def launching(self, call: object) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    autotuning = compiling


def _assignment_of(path: Path) -> Assignment:
    if not (path.parent / "assignment.toml").is_file():
        raise UsageError(f"These flags work only while {path.name} is in its assignment's folder.")
    return load_course(path.parents[2]).assignment(path.parent.name.lower())


def _autograder(command: str, assignment: Assignment, tasks: list[str], *more: str) -> int:
    """In a new process: both commands fork, and the file may have started CUDA in this one."""
    course = f"--course={assignment.folder.parents[1]}"
    arguments = [command, assignment.name, course, *(f"--task={task}" for task in tasks), *more]
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": paths}
    return subprocess.call([sys.executable, "-m", "autograder", *arguments], env=environment)


def _check_given(assignment: Assignment, name: str, forward: bool, backward: bool) -> int:
    """Compare a given, differentiable function with torch, at its benchmark's first size."""
    import torch

    from autograder.bench import load
    from autograder.bench.agreement import agree, arguments

    benchmark = load.benchmarks(assignment, [name])[0]

    def outcome(function: Any, of_backward: bool) -> Any:
        args = [arg.requires_grad_(of_backward) for arg in arguments(benchmark, benchmark.sizes[0])]
        result = function(*args)
        return (
            torch.autograd.grad(result, args, torch.randn_like(result)) if of_backward else result
        )

    failures = 0
    with any_gpu(assignment.folder):
        function = load.entry_point(assignment, benchmark, assignment.folder)
        for side in ["forward"] * forward + ["backward"] * backward:
            pair = [outcome(each, side == "backward") for each in (function, benchmark.baseline)]
            right = agree(pair[0], pair[1], benchmark.tolerance)
            print(f"{name}, {side}: {'matches' if right else 'differs from'} torch.")
            failures += not right
    return min(failures, 1)
