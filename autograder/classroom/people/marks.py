"""marks.csv: hand marks, overrides and extensions. The tool adds to it, and changes no entry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder.classroom.exports.handin import plain_id
from autograder.classroom.people.sheet import Sheet, as_csv, label, number, read_sheet, safe
from autograder.classroom.store.records import ClassList
from autograder.course.settings import Task
from autograder.errors import UsageError
from autograder.files import write_atomically
from autograder.text import clip

FILE = "marks.csv"
TOTAL = "override total"
_TEXT = ("student", "name", "comment", "reason")
_MOST_DAYS = 366


@dataclass(frozen=True)
class Marks:
    numbers: dict[str, float] = field(default_factory=dict)  # by column
    comment: str = ""
    reason: str = ""
    excused: bool = False

    def rubric(self, task: Task) -> list[float | None]:
        return [self.numbers.get(label(f"{task.id} {row.id}")) for row in task.rubric]

    def override(self, task: Task) -> float | None:
        return self.numbers.get(label(f"override {task.id}"))


def read_marks(path: Path, tasks: Sequence[Task], members: ClassList) -> dict[str, Marks]:
    """By key. Every faulty entry is named at once."""
    if not path.exists():
        return {}
    sheet, limits = _sheet(path), {label(name): most for name, most in _columns(tasks).items()}
    keys = _keys(members)
    found: dict[str, Marks] = {}
    faults = []
    for row, cells in sheet.records():
        who = cells.get("student", "")
        cells = {column: cell for column, cell in cells.items() if not column.startswith("note")}
        if set(cells) <= {"student", "name"}:
            continue
        marks, problems = _parse(cells, limits)
        if (key := keys.get(plain_id(who))) is None:
            problems.insert(0, "there is no such student")
        elif found.setdefault(key, marks) != marks:
            problems.append("an earlier row has other entries for this student")
        faults += [f"  row {row}, {clip(who, 80) or 'no student'}: {text}." for text in problems]
    if faults:
        raise UsageError("\n".join([f"Mend {path}, and run this again:", *faults[:50]]))
    return found


def extend_marks(path: Path, tasks: Sequence[Task], members: ClassList) -> None:
    """Start the file, or add the rows and columns that it lacks."""
    sheet = _sheet(path) if path.exists() else Sheet([["student", "name"]], 0, ",")
    headings = [
        f"{name} (max {most:g})" if most and name not in ("extension days", "days late") else name
        for name, most in _columns(tasks).items()
        if label(name) not in sheet.columns
    ]
    keys = _keys(members)
    listed = {keys.get(plain_id(cells.get("student", ""))) for _, cells in sheet.records()}
    absent = [key for key in members.handins if key not in listed]
    if not headings and not absent:
        return
    width = max(map(len, sheet.rows[sheet.top :]))
    titles, rows = sheet.rows[: sheet.top], sheet.rows[sheet.top :]
    rows[0] = rows[0] + [""] * (width - len(rows[0])) + headings
    for key in absent:
        cells = {
            "student": key,
            "name": safe(", ".join(p.shown for p in members.handins[key].people)),
        }
        rows.append([cells.get(column, "") for column in map(label, rows[0])])
    rows = [row + [""] * (width + len(headings) - len(row)) for row in rows]
    write_atomically(path, as_csv([*titles, *rows], sheet.delimiter))


def _sheet(path: Path) -> Sheet:
    return read_sheet(path, lambda row: "student" in row, "a column called student")


def _columns(tasks: Sequence[Task]) -> dict[str, float | None]:
    """Each column's largest value; None for text."""
    columns: dict[str, float | None] = {"student": None, "name": None}
    columns |= {f"{task.id} {row.id}": row.points for task in tasks for row in task.rubric}
    columns |= {"comment": None, "extension days": _MOST_DAYS, "days late": _MOST_DAYS}
    columns |= {"reason": None, TOTAL: round(sum(task.points for task in tasks), 2)}
    return columns | {f"override {t.id}": t.points for t in tasks if t.entry and t.points}


def _keys(members: ClassList) -> dict[str, str]:
    """A row may give a key, or an id or email that belongs to one hand-in."""
    owners: dict[str, set[str]] = {}
    for key, handin in members.handins.items():
        for text in _filled(t for p in handin.people for t in (p.id, p.email, p.canvas_id)):
            owners.setdefault(text, set()).add(key)
    unique = {text: min(keys) for text, keys in owners.items() if len(keys) == 1}
    return unique | {plain_id(key): key for key in members.keys.values()}


def _filled(texts: Iterable[str]) -> list[str]:
    return [plain_id(text) for text in texts if text]


def _parse(cells: dict[str, str], limits: dict[str, float | None]) -> tuple[Marks, list[str]]:
    numbers, problems = {}, []
    excused = cells.get(TOTAL, "").upper() == "EX"
    for column, cell in cells.items():
        if column in _TEXT or (column == TOTAL and excused):
            continue
        value, most = number(cell), limits.get(column)
        if most is None:
            where = f"the unknown column {clip(column, 60)!r}" if column else "no column"
            problems.append(f"{clip(cell, 40)!r} is in {where}; call a column of your own 'note'")
        elif value is None or not 0 <= value <= most:
            problems.append(f"{column} is {clip(cell, 40)!r}, not a number from 0 to {most:g}")
        else:
            numbers[column] = round(value, 2)
    if "reason" not in cells and any(column.startswith("override") for column in cells):
        problems.append("an override needs a reason")
    return Marks(numbers, cells.get("comment", ""), cells.get("reason", ""), excused), problems
