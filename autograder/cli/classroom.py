"""init and grade-class: the instructor's term."""

import os
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.errors import GraderError, UsageError
from autograder.files import PACKAGE, make_folder, write_atomically
from autograder.grades import terminal
from autograder.judge.grader import DEFAULT_TIMEOUT
from autograder.text import counted, printable


def init(
    term: Annotated[
        str | None, typer.Option(help="A new name starts a term: new seed, no dates.")
    ] = None,
    current: Annotated[
        str | None, typer.Option(metavar="HW", help="What `make test` means.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as America/New_York.")
    ] = None,
    due: Annotated[
        list[str] | None,
        typer.Option(metavar="HW=DATE", help="DATE is like '2030-10-01 23:59'. Repeatable."),
    ] = None,
    late_percent: Annotated[float | None, typer.Option(help="Taken off for each day late.")] = None,
    handin: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="With {name} and {assignment}.")
    ] = None,
    gpu: Annotated[str | None, typer.Option(help="Part of the grading card's name.")] = None,
    card: Annotated[
        str | None, typer.Option(help="That every launch must fit: A100, H100, L4 or T4.")
    ] = None,
    slurm_account: Annotated[str | None, typer.Option(help="sbatch's --account.")] = None,
    slurm_partition: Annotated[str | None, typer.Option(help="sbatch's --partition.")] = None,
    slurm_gpus: Annotated[str | None, typer.Option(help="sbatch's --gpus: a whole card.")] = None,
    course: opt.CourseDir = None,
) -> None:
    """Set a course or a new term up, and make the secret seed of its hidden tests.

    It changes only what you name. course.toml has a few more settings.

    Example: autograder init --term "Fall 2030" --timezone America/New_York --due hw1=2030-10-01
    """
    from autograder.course.term import set_up

    found = load_course(course)
    if found.root.is_relative_to(PACKAGE) or not found.seed_file.parent.is_dir():
        raise UsageError(f"{found.root} is not an instructor's copy. Name one with --course.")
    values = {
        "term": term,
        "current": current,
        "timezone": timezone,
        "handin": handin,
        "gpu": gpu,
        "card": card,
        "late.percent_per_day": late_percent,
        "slurm.account": slurm_account,
        "slurm.partition": slurm_partition,
        "slurm.gpus": slurm_gpus,
    }
    done = set_up(found, {k: value for k, value in values.items() if value is not None}, due or ())
    for line in done or ["The course is set up already. --help lists what can be changed."]:
        print(printable(line))


def grade_class(
    hw: opt.Hw,
    folder: Annotated[
        Path,
        typer.Argument(
            help="A Gradescope export, a Canvas download, or a folder of hand-ins; zipped or not."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Gets the grades. Use it again to resume or regrade."),
    ],
    roster: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Joined by id or email, and remembered.")
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="Look for similar code here too. Repeatable; remembered."),
    ] = None,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Grade in a job array, and wait for it.")
    ] = False,
    retime: Annotated[bool, typer.Option("--retime", help="Replace earlier timings.")] = False,
    student: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this one, with the hidden inputs shown.")
    ] = None,
    replace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Grade this in place of the student's file.")
    ] = None,
    reason: Annotated[str | None, typer.Option(help="For --replace. The student sees it.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, metavar="N", help="Graders at once; by default one for each core."
        ),
    ] = None,
    task: opt.Tasks = None,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
    unconfined: opt.Unconfined = False,
    on: opt.On = None,
) -> None:
    """Grade a class. Run it again after any change, and it does only what is needed.

    Example: autograder grade-class hw1 submissions.zip --out out/hw1 --roster roster.csv
    """
    from autograder.classroom import workflow
    from autograder.classroom.reports import class_terminal
    from autograder.classroom.scheduling.class_job import Request

    if (replace or reason) and not (student and replace and reason and reason.strip()):
        raise UsageError("--replace and --reason go together, and need --student.")
    if slurm and on:
        raise UsageError(
            '--slurm is for a login node. With --on, the target says launcher = "slurm".'
        )
    found = load_course(course, distrust=folder)
    assignment = found.assignment(hw)
    assignment.select(task or ())
    folder, out = folder.resolve(), out.resolve()
    if not os.access(folder, os.R_OK):
        raise UsageError(f"There is no readable folder or archive {folder}.")
    if folder == out or (out.is_relative_to(folder) and out.parent != folder):
        raise UsageError("--out would lie among the submissions. Give it a folder of its own.")
    make_folder(out)
    request = Request(
        str(found.root), assignment.name, str(folder), str(out),
        device.value, timeout, tuple(task or ()), unconfined, jobs or 0,
    )  # fmt: skip
    options = workflow.ClassOptions(
        roster, retime, student or "", replace, reason or "", slurm, tuple(compare or ()), on or ""
    )
    overview, failures = workflow.grade_class(
        request, options, lambda line: print(line, flush=True)
    )
    console = terminal.console()
    if student:
        for people, assessment in workflow.look_up(request, student):
            print(printable(", ".join(person.shown for person in people)))
            class_terminal.show_to_staff(console, assessment)
            for concern in assessment.concerns:
                print(printable(f"Needs attention: {concern}"))
        class_terminal.show_changes(console, overview)
    else:
        class_terminal.show_class(console, overview)
    print(f"Open {out / 'index.html'}")
    if failures:
        key, cause = next(iter(failures.items()))
        raise GraderError(
            f"The grader failed on {counted(len(failures), 'submission')}, and no points were "
            f"lost by that. Run this again to retry.\n{key}: {cause}"
        )


def gradebook(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The --out folders of grade-class.")
    ],
    out: Annotated[Path, typer.Option(metavar="CSV", help="Gets the import for Canvas.")],
    course: opt.CourseDir = None,
) -> None:
    """Join a term's assignments in one sheet, and spend each student's slip days.

    Example: autograder gradebook out/hw1 out/hw2 --out out/term.csv
    """
    from autograder.classroom.term import read_term

    if out.is_dir() or out.suffix.lower() != ".csv":
        raise UsageError(f"--out takes the name of a CSV file, not {out}.")
    if (out.parent / "store").is_dir():
        raise UsageError(f"{out.parent} is a class's own folder. Name an --out outside it.")
    term = read_term(load_course(course), folders)
    details = out.with_name(f"{out.stem}-details.csv")
    make_folder(out.parent)
    write_atomically(out, term.canvas_import())
    write_atomically(details, term.details())
    if troubled := [student for student in term.students if student.attention]:
        print("Needs attention:")
        for student in troubled:
            print(printable(f"  {student.person.shown}: {' '.join(student.attention)}"))
        print("A total that is not final is an empty cell, which clears that score in Canvas.")
    print(
        f"Wrote {out} for {counted(len(term.students), 'student')}, and {details.name} beside it."
    )


COMMANDS = (init, grade_class, gradebook)
