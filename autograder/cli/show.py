"""show: draw what a task's kernel touches."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.errors import UsageError
from autograder.files import make_folder, write_atomically
from autograder.judge.grader import DEFAULT_TIMEOUT, Grader, Options
from autograder.submission.sources import open_submission
from autograder.text import printable


def show(
    task: Annotated[str, typer.Option("--task", metavar="ID", help="The task to draw.")],
    hw: opt.HwOrCurrent = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="By default out/show/ID.html.")
    ] = None,
    course: opt.CourseDir = None,
) -> None:
    """Write a page that draws what each program of your kernel touches, on one public test.

    It takes the smallest case that fails, or else a small one that shows the tiling. Exits with 1
    if there is nothing to draw, as when the task is not started or does not compile.

    Example: autograder show hw1 --task task07 --out task07.html
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    chosen, *rest = assignment.select([task])
    if rest:
        raise UsageError(f"{task} runs the same code as {chosen.id}. Show that task instead.")
    if chosen.rubric or not chosen.file.endswith(".py"):
        raise UsageError(f"{chosen.id} has no Triton kernel to draw.")
    path = page_path(out or Path("out", "show", f"{chosen.id}.html"))
    # A case may run twice: once to be judged, and once to be traced.
    options = Options("cpu", 3 * DEFAULT_TIMEOUT, public_only=True, unconfined=True)
    with open_submission(assignment.folder) as submission, Grader(found, options) as grader:
        from autograder.show.page import render  # these import torch, as the grader now has
        from autograder.show.task import draw_task

        page = draw_task(grader, assignment, submission, chosen)
        write_atomically(path, render(page, lambda file: submission.sources.get(file, "")))
    if not page.recording.launches:
        print(printable(f"Nothing to draw. {page.message}"))
        raise typer.Exit(1)
    print(printable(f"{page.message}\nOpen {path} in a browser."))


def page_path(path: Path) -> Path:
    """Refuse before the slow part, and never write over a script that was named by mistake."""
    if path.is_dir() or path.suffix in (".py", ".ipynb"):
        raise UsageError(f"{path} cannot be the page. Name a file such as page.html.")
    make_folder(path.parent)
    return path.absolute()


COMMANDS = (show,)
