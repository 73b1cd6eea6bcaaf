"""submit: pack and check a hand-in."""

from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.cli.grade import grade_and_show
from autograder.course.handin_name import handin_name
from autograder.course.layout import load_course
from autograder.judge.grader import DEFAULT_TIMEOUT, Options
from autograder.release.repository import unanswered
from autograder.submission import completeness, pack
from autograder.submission.sources import open_submission
from autograder.text import printable


def submit(
    hw: opt.HwOrCurrent = None,
    name: Annotated[
        str | None, typer.Option("--name", help="Yours, for the file; by default git's user.name.")
    ] = None,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
    on: opt.On = None,
) -> None:
    """Pack your files in out/, check the archive, and run the public tests on it.

    It packs whatever the score, and exits with 1 if a file is missing or a report is too long.

    Example: autograder submit hw1 --name lastname-firstname
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    stem = handin_name(found.settings.handin, name, assignment.name)
    files = pack.gather(assignment.folder, [task.file for task in assignment.tasks])
    tarball, zipped = pack.write_archives(files, found.root / "out", stem)
    print(printable(f"Packed {', '.join(files)} in {tarball}\n"), flush=True)
    with open_submission(tarball) as submission:
        problems = completeness.problems(assignment, submission)
    options = Options(device.value, timeout, public_only=True, unconfined=True)
    grade_and_show(found, assignment, tarball, (), options, on)
    print(f"\nNothing has been uploaded. Hand in one of:\n  {tarball}\n  {zipped} (for Gradescope)")
    for file in unanswered(found, assignment, files):
        print(printable(f"Warning: {file} is as you got it, with no answers. Fill it in first."))
    if problems:
        print(printable("\n  ".join(("But first mend this, and pack again:", *problems))))
    raise typer.Exit(int(bool(problems)))


COMMANDS = (submit,)
