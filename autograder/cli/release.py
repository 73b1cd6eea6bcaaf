"""release: write the students' repository."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.release.repository import write_release


def release(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Empty, or an earlier release.")],
    hw: Annotated[
        list[str] | None, typer.Argument(metavar="[HW]...", help="By default, all assignments.")
    ] = None,
    course: opt.CourseDir = None,
) -> None:
    """Write the students' repository. Assignments that DIR has already stay, and are updated.

    Writes nothing if a solution, a hidden test or the seed would be in it.

    Example: autograder release hw1 --out ../students
    """
    done = write_release(load_course(course), hw or (), out)
    print(f"Released {', '.join(done.assignments)} in {out}; `make test` means {done.current}.")
    for note in done.notes:
        print(f"Note: {note}")
    print("Commit that folder and push it. Students get it with `git pull`.")


COMMANDS = (release,)
