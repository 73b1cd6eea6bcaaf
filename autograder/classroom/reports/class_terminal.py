"""A class in the terminal, and one student as staff may see them."""

from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table

from autograder.classroom.assessment import Assessment
from autograder.classroom.reports.final_results import remarks
from autograder.classroom.reports.overview import Overview
from autograder.grades import terminal, wording
from autograder.text import printable

_MOST_LINES = 40


def show_class(out: Console, overview: Overview) -> None:
    if len(overview.rows) <= _MOST_LINES:
        table = Table("Student", "Status", box=box.SIMPLE_HEAD, pad_edge=False)
        table.add_column("Points", justify="right")
        for row in overview.rows:
            shown = row.state in ("final", "pending")
            table.add_row(row.key, row.state, wording.points(row.total) if shown else "")
        out.print(table)
    show_changes(out, overview)
    attention = [*overview.notes, *overview.similarity.attention]
    attention += dict.fromkeys(f"{row.key}: {c}" for row in overview.rows for c in row.concerns)
    if len(attention) > _MOST_LINES:
        attention[_MOST_LINES:] = [f"And {len(attention) - _MOST_LINES:,} more, in index.html."]
    _section(out, "Needs attention:", attention)
    out.print(f"{overview.title}: {overview.states}.")


def show_changes(out: Console, overview: Overview) -> None:
    lines = [f"{c.student}  {c.task}  {c.old} -> {c.new}" for c in overview.changes]
    _section(out, "Changed scores:", lines)


def show_to_staff(out: Console, assessment: Assessment) -> None:
    """With every failing hidden input."""
    for task in assessment.grade.tasks:
        checks = tuple(replace(c, message=c.staff_message or c.message) for c in task.checks)
        awards = assessment.awards.get(task.id, ())
        shown = wording.explained(replace(task, checks=checks))
        more = dict.fromkeys(c.message for c in checks if c.staff_message)
        for check in shown:
            more.pop(check.message, None)
        if not (task.by_hand and awards):
            terminal.show_task(out, replace(task, checks=checks, notes=(*task.notes, *more)))
        lines = [f"{a.title}: {wording.points(a.score)}  {a.text}" for a in awards]
        _section(out, f"{task.id}, by hand:", lines)
    _section(
        out,
        "Adjustments:",
        [f"{a.title}: {a.score.earned:+g}  {a.text}" for a in assessment.adjustments],
    )
    _section(
        out, f"Total: {wording.points(assessment.total)}, {assessment.state}", remarks(assessment)
    )


def _section(out: Console, title: str, lines: list[str]) -> None:
    if lines:
        out.print(title, style="bold")
    for line in lines:
        out.print(f"  {printable(line)}", soft_wrap=True)
