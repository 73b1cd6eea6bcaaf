"""A grade in the terminal: each task as it finishes, then the table of scores."""

import re
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.grades import score, wording
from autograder.grades.record import Grade, Status, TaskResult
from autograder.text import printable

_MARKS: dict[Status, tuple[str, str, str]] = {
    "passed": ("✓", "passed", "green"),
    "failed": ("✗", "failed", "red"),
    "pending": ("…", "pending", "yellow"),
    "not_started": ("○", "not started", "dim"),
}


def console(stderr: bool = False) -> Console:
    """No markup, so that text from students stays text."""
    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


def show_task(out: Console, task: TaskResult, *, chosen: bool = False) -> None:
    """A task that was `chosen` by name gets its speed advice too."""
    status = score.task_status(task)
    if task.family and status == "not_started" and not chosen:
        return  # there are dozens, and the table of families counts them
    mark, _, colour = _MARKS[status]
    heading = Table.grid(expand=True, padding=(0, 1))
    heading.add_column(ratio=1)
    heading.add_column(justify="right", no_wrap=True)
    heading.width = min(out.width, 88)
    name = Text.assemble((f"{mark} {task.id}", colour), f"  {task.title}")
    heading.add_row(name, "not started" if status == "not_started" else _points(task))
    out.print(heading)
    if status == "not_started":
        return
    explained = wording.explained(task)
    for check in explained:
        _indented(out, check.message + "\n" * (check.status == "failed"))
    causes = {check.message for check in explained}
    others = [c.title for c in task.checks if c.status == "failed" and c.message not in causes]
    if others and not all(check.kind in ("syntax", "import", "missing") for check in explained):
        _indented(out, f"Also failing: {'; '.join(others)}.\n", "dim")
    for check in task.checks:
        if check.timings:
            _indented(out, wording.timing_table(check.timings, task.speed))
    for note in task.notes:
        _indented(out, note, "dim")
    if task.advice and (chosen or task.speed):
        _indented(out, "\n  ".join(("Speed advice, for no points:", *task.advice)), "dim")


def show_summary(out: Console, grade: Grade) -> None:
    by_family = len(grade.tasks) > 1 and all(task.family for task in grade.tasks)
    out.print(_family_table(grade) if by_family else _task_table(grade))
    for line in (wording.conditions(grade), *grade.notes):
        out.print(printable(line))


def _family_table(grade: Grade) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_footer=True, pad_edge=False)
    table.add_column(grade.assignment, "Total")
    table.add_column("Progress")
    table.add_column("Points", wording.points(score.total(grade)), justify="right")
    table.add_column("Next")
    for family in dict.fromkeys(task.family for task in grade.tasks):
        tasks = [task for task in grade.tasks if task.family == family]
        marks = [_MARKS[score.task_status(task)] for task in tasks]
        progress = Text.assemble(*((mark, colour) for mark, _, colour in marks))
        points = wording.points(score.add(map(score.task_score, tasks)))
        undone = (task.id for task in tasks if score.task_status(task) != "passed")
        table.add_row(family, progress, points, next(undone, ""))
    return table


def _task_table(grade: Grade) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_footer=True, pad_edge=False)
    table.add_column(grade.assignment, "Total")
    table.add_column("Status")
    table.add_column("Tests", justify="right")
    table.add_column("Points", wording.points(score.total(grade)), justify="right")
    for task in grade.tasks:
        _, word, colour = _MARKS[score.task_status(task)]
        passed = sum(check.status == "passed" for check in task.checks)
        tests = f"{passed} / {len(task.checks)}" if word in ("passed", "failed") else ""
        table.add_row(task.id, Text(word, colour), tests, _points(task))
    return table


def _points(task: TaskResult) -> str:
    return wording.points(score.task_score(task)) if task.points else "optional"


def _indented(out: Console, text: str, style: str = "") -> None:
    for line in printable(text).split("\n"):
        is_code = re.match(r"\S+:\d+   ", line)
        width = 1000 if is_code else max(40, min(out.width, 100))
        wrapped = textwrap.fill(line, width, initial_indent="  ", subsequent_indent="    ")
        out.print(Text(wrapped, style), soft_wrap=True)
