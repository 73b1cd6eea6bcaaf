"""release and submit: from the course to its students, and back."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.cli.grade import grade_and_show
from autograder.course import load_course
from autograder.grading import DEFAULT_TIMEOUT, Options
from autograder.intake.submission import open_submission
from autograder.publish import handin, pack
from autograder.publish.release import write_release
from autograder.text import printable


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


def submit(
    hw: opt.HwOrCurrent = None,
    name: Annotated[
        str | None, typer.Option("--name", help="Yours, for the file; by default git's user.name.")
    ] = None,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
) -> None:
    """Pack your files in out/, check the archive, and run the public tests on it.

    It packs whatever the score, and exits with 1 if a file is missing or a report is too long.

    Example: autograder submit hw1 --name lastname-firstname
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    stem = pack.handin_name(found.settings.handin, name, assignment.name)
    files = pack.gather(assignment.folder, [task.file for task in assignment.tasks])
    tarball, zipped = pack.write_archives(files, found.root / "out", stem)
    print(printable(f"Packed {', '.join(files)} in {tarball}\n"), flush=True)
    with open_submission(tarball) as submission:
        problems = handin.problems(assignment, submission)
    options = Options(device.value, timeout, public_only=True, unconfined=True)
    grade_and_show(found, assignment, tarball, (), options)
    print(f"\nNothing has been uploaded. Hand in one of:\n  {tarball}\n  {zipped} (for Gradescope)")
    if problems:
        print(printable("\n  ".join(("But first mend this, and pack again:", *problems))))
    raise typer.Exit(int(bool(problems)))


COMMANDS = (release, submit)
