"""bench: timings and plots."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.bench import load
from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.errors import UsageError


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
    course: opt.CourseDir = None,
) -> None:
    """Time your kernels against torch on a GPU: a table, a CSV file and a plot for each task.

    Example: autograder bench hw1 --task task07 --sweep
    """
    assignment = load_course(course).assignment(hw)
    folder = (folder or assignment.folder).resolve()
    if not any((folder / name).is_file() for name in assignment.kernel_files):
        example = ", ".join(assignment.kernel_files[:1])
        raise UsageError(f"{folder} holds none of {assignment.name}'s files, such as {example}.")
    benchmarks = load.benchmarks(assignment, task or ())

    from autograder.bench.runner import BenchPlan, BenchRunner

    out = out or Path("out", "bench", assignment.name)
    BenchRunner(BenchPlan(assignment, folder, out, sweep, compiled)).all(benchmarks)


COMMANDS = (bench,)
