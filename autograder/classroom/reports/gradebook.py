"""A class as spreadsheets."""

from collections import Counter
from collections.abc import Sequence

from autograder.classroom.exports.handin import Person
from autograder.classroom.people.sheet import as_csv, safe
from autograder.classroom.reports.overview import Cell, Overview
from autograder.classroom.store.records import Change

CANVAS_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")


def points(cell: Cell) -> str:
    return "pending" if cell.pending else f"{cell.earned:g}"


def gradebook(overview: Overview) -> str:
    """A row for each person. `total` is empty until it is final."""
    head = ["student", "name", "id", "email", "status", "total", "earned", "pending", "days_late"]
    rows = [[*head, *(task.id for task in overview.tasks), "attention"]]
    for row in overview.rows:
        days = "unknown" if row.days_late is None else str(row.days_late)
        totals = [row.state, row.exported, f"{row.total.earned:g}", f"{row.total.pending:g}", days]
        cells = ["" if row.state == "missing" else points(cell) for cell in row.cells]
        for person in row.people:
            who = map(safe, (row.key, person.name, person.id or person.canvas_id, person.email))
            rows.append([*who, *totals, *cells, safe(" ".join(row.concerns))])
    return as_csv(rows)


def canvas(overview: Overview, title: str) -> str:
    """Only final totals have a row, since an empty cell would clear a score in Canvas."""
    rows = [
        [*CANVAS_COLUMNS, safe(title)],
        ["Points Possible", "", "", "", "", f"{overview.possible:g}"],
    ]
    counts = Counter(person for row in overview.rows for person in row.people)
    for row in overview.rows:
        for person in row.people:
            if row.exported and counts[person] == 1 and not person.is_anonymous:
                rows.append([*canvas_cells(person), row.exported])
    return as_csv(rows)


def canvas_cells(person: Person) -> list[str]:
    who = person.shown, person.canvas_id, person.id, person.login or person.email, person.section
    return [safe(text) for text in who]


def changes(log: Sequence[Change]) -> str:
    rows = ([c.time, safe(c.student), c.task, c.old, c.new] for c in log)
    return as_csv([["time", "student", "task", "old", "new"], *rows])
