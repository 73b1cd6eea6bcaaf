"""test, debug and grade: one submission."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.cli.watch import watch_and_show
from autograder.course.layout import Assignment, Course, load_course
from autograder.errors import UsageError
from autograder.files import make_folder, write_json
from autograder.grades import record, score, terminal
from autograder.grades.results_json import results
from autograder.judge.grader import DEFAULT_TIMEOUT, Grader, Options
from autograder.judge.parallel import grade_in_parallel, room_for_graders
from autograder.submission.sources import open_submission


def test(
    hw: opt.HwOrCurrent = None,
    task: opt.Tasks = None,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
    on: opt.On = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Test again on each save, until Ctrl-C.")
    ] = False,
) -> None:
    """Run the public tests on your files in assignments/.

    Exits with 1 while a required task fails or is not started.

    Example: autograder test hw1 --task task07
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    options = Options(device.value, timeout, public_only=True, unconfined=True, advice=True)
    if watch and on:
        raise UsageError("--watch works on this machine only. Leave it or --on out.")
    if watch:
        return watch_and_show(found, assignment, task or (), options)
    grade = grade_and_show(found, assignment, assignment.folder, task or (), options, on)
    raise typer.Exit(int(score.needs_work(grade)))


def debug(
    task: Annotated[str, typer.Option("--task", metavar="ID", help="The task to run.")],
    hw: opt.HwOrCurrent = None,
    case: Annotated[
        str,
        typer.Option(
            "--case", metavar="NAME", help="Only this test, or this case: 'test_add[32]'."
        ),
    ] = "",
    course: opt.CourseDir = None,
) -> None:
    """Run one task's public tests in this process, where print and breakpoint() work in a kernel.

    Example: autograder debug hw1 --task task07
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    first, *rest = assignment.select([task])
    if rest:
        raise UsageError(f"{task} runs the same code as {first.id}. Debug that task instead.")
    options = Options("cpu", public_only=True, unconfined=True, debug=True, case=case)
    grade = grade_and_show(found, assignment, assignment.folder, [task], options)
    raise typer.Exit(int(score.needs_work(grade)))


def grade(
    hw: opt.Hw,
    submission: Annotated[Path, typer.Argument(help="A folder, an archive or a notebook.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets results.json and grade.json.")],
    task: opt.Tasks = None,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
    unconfined: opt.Unconfined = False,
    on: opt.On = None,
) -> None:
    """Grade one submission, with the hidden tests if the course has them.

    Example: autograder grade hw1 student-01.tar.gz --out out/student-01
    """
    found = load_course(course, distrust=submission)
    assignment = found.assignment(hw)
    assignment.select(task or ())
    make_folder(out)
    options = Options(
        device.value, timeout, unconfined=unconfined, advice=True, private=(out.resolve(),)
    )
    result = grade_and_show(found, assignment, submission, task or (), options, on)
    record.save(result, out / "grade.json")
    write_json(out / "results.json", results(result))
    terminal.console().print(f"Wrote {out / 'results.json'}")


def grade_and_show(
    course: Course,
    assignment: Assignment,
    origin: Path,
    tasks: Sequence[str],
    options: Options,
    on: str | None = None,
) -> record.Grade:
    chosen = assignment.select(tasks)  # refuse a wrong id before the slow start
    out = terminal.console()
    said: set[str] = set()

    def show(task: record.TaskResult) -> None:
        """Tasks that share a file share its notes, which are shown once."""
        fresh = replace(task, notes=tuple(note for note in task.notes if note not in said))
        said.update(task.notes)
        terminal.show_task(out, fresh, chosen=bool(tasks), case=options.case)

    with open_submission(origin, assignment.tasks) as submission:
        if on:
            from autograder.remote.grading import grade_there
            from autograder.remote.machine import Machine

            timed = not options.public_only or any(task.speed for task in chosen)
            with Machine(course, on, device=options.device, timed=timed).announced() as machine:
                result = grade_there(machine, course, assignment, submission, tasks, options, show)
        elif (room := room_for_graders(options)) > 1:
            result = grade_in_parallel(course, options, assignment, submission, tasks, show, room)
        else:
            with Grader(course, options) as grader:
                result = grader.grade(assignment, submission, tasks, show)
    if not options.case:
        terminal.show_summary(out, result)
    if on and not result.gpu and options.device != "cpu":
        out.print(f"No GPU was used on {on}. To see why: make doctor ON={on}", soft_wrap=True)
    if on and options.public_only and "failed" in map(score.task_status, result.tasks):
        out.print(f"To test there again, add ON={on} to the `make test` above.", soft_wrap=True)
    return result


COMMANDS = (test, debug, grade)
