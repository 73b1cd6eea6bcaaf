"""The flags of a kernel file that is run as a script, such as `--test-forward`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from autograder.course.layout import Assignment, load_course
from autograder.errors import UsageError
from autograder.files import PACKAGE
from autograder.text import printable


def run_flags(file: str, forward: str, backward: str | None) -> None:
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
    from autograder.worker.any_gpu import any_gpu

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
