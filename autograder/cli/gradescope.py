"""gradescope: the autograder's zip, with or without the final grades."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.course.settings import possible_points
from autograder.errors import UsageError
from autograder.files import make_folder, write_atomically
from autograder.text import clip, counted


def gradescope(
    hw: opt.Hw,
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The file to upload.")],
    grades: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Carry the grades that grade-class wrote.")
    ] = None,
    minutes: Annotated[
        int, typer.Option(min=2, max=40, help="The time limit that you will set on Gradescope.")
    ] = 10,
    course: opt.CourseDir = None,
    on: Annotated[
        str | None, typer.Option(metavar="TARGET", help="Grade each upload on the GPU there.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --on over ssh: a key made for this.")
    ] = None,
    daily_runs: Annotated[
        int, typer.Option(min=1, metavar="N", help="For --on: each student's GPU runs in 24 hours.")
    ] = 5,
) -> None:
    """Build the Gradescope autograder, which grades each upload on the CPU, or --on a GPU.

    With --grades, "Regrade All Submissions" publishes the final grades instead.

    Example: autograder gradescope hw1 --out out/hw1.zip
    """
    from autograder.gradescope import on_gpu
    from autograder.gradescope.bundle import bundle, is_bundle
    from autograder.gradescope.matching import (
        finals_to_carry,
        graded_without_hidden_tests,
        split_groups,
    )

    found = load_course(course)
    assignment = found.assignment(hw)
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name the zip itself, such as {out / 'grader.zip'}.")
    if out.exists() and not is_bundle(out):
        raise UsageError(f"{out} exists, and is not an autograder's zip. Name another --out.")
    finals = finals_to_carry(grades) if grades else []
    if grades and assignment.hidden_tests.is_dir() and graded_without_hidden_tests(grades):
        raise UsageError(f"{grades} was graded on public tests only. Run grade-class again here.")
    ready = [final for final in finals if not final.pending]
    if finals and not ready:
        raise UsageError(
            f"Every grade in {grades} has pending points. Grade on a GPU, enter the hand marks, "
            "and run grade-class again."
        )
    if key and not on:
        raise UsageError("--key goes with --on.")
    gpu = on_gpu.files(found, on, key, daily_runs, minutes) if on else {}
    content = bundle(found, assignment, ready, minutes, gpu)
    make_folder(out.parent)
    write_atomically(out, content, private=bool(gpu))

    has_reports = found.settings.hand_marking == "csv"  # or else Gradescope's own rubric does
    points = possible_points(task for task in assignment.tasks if has_reports or not task.rubric)
    print(f"Wrote {out}. Keep it from students. On Gradescope, upload it and set:")
    print("  Base image          Ubuntu 22.04")
    print("  Container           1.0 CPU, 1.5 GB, or larger")
    print(f"  Autograder timeout  {minutes} minutes")
    print(f"  Autograder points   {points:g}")
    if on and any(task.speed for task in assignment.tasks):
        print("  Leaderboard         enabled, if you want one")
    if on:
        print(f"It holds the credentials for {on}. First run: autograder doctor --on {on}")
    if not assignment.hidden_tests.is_dir():
        print("Note: this course has no hidden tests for it, so it runs public tests only.")
    elif found.secret is None:
        print("Note: hidden tests will use the default seed. `autograder init` makes a secret one.")
    if finals:
        print(f'It carries {counted(len(ready), "final grade")}. Press "Regrade All Submissions".')
    for final in finals:
        if final.pending:
            people = ", ".join(one.email or one.name or one.id for one in final.submitters)
            print(f"Left out, as points are pending: {clip(people, 200)}")
    for group in split_groups(grades) if grades else ():
        print(f"Set {group}'s scores by hand: its members' totals differ.")


COMMANDS = (gradescope,)
