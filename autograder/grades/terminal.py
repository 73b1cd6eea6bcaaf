"""A grade in the terminal: each task as it finishes, then the table of scores."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.grades import score, wording
from autograder.grades.record import Grade, Status, TaskResult
from autograder.text import printable

_MARKS: dict[Status, tuple[str, str, str]] = {
    "passed": ("✓", "passed", "green"),
    "failed": ("✗", "failed", "red"),
    "pending": ("…", "pending", "yellow"),
    "not_started": ("○", "not started", "dim"),
}


def console() -> Console:
    """No markup, so that text from students stays text."""
    return Console(markup=False, highlight=False, emoji=False)


def show_task(out: Console, task: TaskResult, *, chosen: bool = False, case: str = "") -> None:
    """A task that was `chosen` by name gets its speed advice too. One `case` has no points."""
    status = score.task_status(task)
    if task.family and status == "not_started" and not chosen:
        return  # there are dozens, and the table of families counts them
    mark, word, colour = _MARKS[status]
    heading = Table.grid(expand=True, padding=(0, 1))
    heading.add_column(ratio=1)
    heading.add_column(justify="right", no_wrap=True)
    heading.width = min(out.width, 88)
    name = Text.assemble((f"{mark} {task.id}", colour), f"  {case or task.title}")
    heading.add_row(name, word if case or status == "not_started" else _points(task))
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
    if task.advice and status != "failed" and (chosen or task.speed):
        _indented(out, "\n  ".join(("Speed advice, for no points:", *task.advice)), "dim")


def show_summary(out: Console, grade: Grade) -> None:
    by_family = len(grade.tasks) > 1 and all(task.family for task in grade.tasks)
    out.print(_family_table(grade) if by_family else _task_table(grade))
    for line in (wording.conditions(grade), *grade.notes):
        out.print(printable(line))


def show_progress(
    out: Console, assignment: Assignment, tasks: Sequence[Task], results: Mapping[str, TaskResult]
) -> None:
    """A mark for each task, and the one to work on next. A task with no result yet gets a dot."""
    statuses = {name: score.task_status(result) for name, result in results.items()}
    line = Text(f"\n{assignment.name}  ")
    for task in tasks:
        mark, _, colour = _MARKS[statuses[task.id]] if task.id in statuses else ("·", "", "dim")
        line.append(mark, colour)
    line.append(f"  {[*statuses.values()].count('passed')} of {len(tasks)} passed")
    if len(results) == len(tasks):
        line.append(
            f"; points: {wording.points(score.add(map(score.task_score, results.values())))}"
        )
    out.print(line)
    undone = [task for task in tasks if statuses.get(task.id) not in ("passed", "pending")]
    required = [task for task in undone if not task.optional]
    if not required and tasks == assignment.tasks and not any(task.family for task in tasks):
        out.print(f"No required task fails. To hand in: make submit HW={assignment.name}")
    if undone and (task := (required or undone)[0]).id in results:
        path = f"assignments/{assignment.folder.name}/{task.file}"
        out.print(f"Next: {task.id} ({task.title}), in {path}", soft_wrap=True)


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
        is_code = re.match(r"(\S+:|.+, cell \S+, line )\d+   |(.*: )?make \w+ HW=", line)
        width = 1000 if is_code else max(40, min(out.width, 100))
        label = re.match(r"  \w+  +", line)  # a row of a table wraps within its column
        indent = " " * (3 + label.end() if label else 4)
        wrapped = textwrap.fill(line, width, initial_indent="  ", subsequent_indent=indent)
        out.print(Text(wrapped, style), soft_wrap=True)
