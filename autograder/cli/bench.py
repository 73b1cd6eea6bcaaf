"""bench: timings and plots."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.bench import load
from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.errors import UsageError, require_linux


def bench(
    hw: opt.HwOrCurrent = None,
    task: opt.Tasks = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also try other tile sizes, warps and stages (minutes).")
    ] = False,
    compiled: Annotated[
        bool, typer.Option("--compile", help="Also time torch.compile of the baseline.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Time the kernel files in this folder."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Gets the CSV files and plots; by default out/bench/HW."),
    ] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Also save a profile for Nsight Compute.")
    ] = False,
    course: opt.CourseDir = None,
    on: opt.On = None,
) -> None:
    """Time your kernels against torch on a GPU: a table, a CSV file and a plot for each task.

    Example: autograder bench hw1 --task task07 --sweep
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    folder = (folder or assignment.folder).resolve()
    if not any((folder / name).is_file() for name in assignment.kernel_files):
        example = ", ".join(assignment.kernel_files[:1])
        raise UsageError(f"{folder} holds none of {assignment.name}'s files, such as {example}.")
    out = out or Path("out", "bench", assignment.name)
    if on:
        from autograder.remote import commands
        from autograder.remote.machine import Machine

        flags = [f"--task={name}" for name in task or ()]
        flags += ["--sweep"] * sweep + ["--compile"] * compiled + ["--profile"] * profile
        with Machine(found, on).announced() as machine:
            raise typer.Exit(commands.bench(machine, found, assignment, folder, out, flags))
    require_linux()
    benchmarks = load.benchmarks(assignment, task or ())

    from autograder.bench.runner import BenchPlan, BenchRunner

    BenchRunner(BenchPlan(assignment, folder, out, sweep, compiled, profile)).all(benchmarks)


COMMANDS = (bench,)
