"""Keep marks.csv up to date: add rows and columns, fill in the tool's own, and change no entry."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from autograder.classroom.people import identity, marks
from autograder.classroom.people.marks import Row
from autograder.classroom.people.sheet import Sheet, as_csv, label, plain, safe
from autograder.classroom.store.records import ClassList
from autograder.course.settings import Task
from autograder.files import write_atomically


def update_marks(
    path: Path,
    sheet: Sheet,
    rows: Sequence[Row],
    tasks: Sequence[Task],
    members: ClassList,
    more: Mapping[int, Mapping[str, str]],
) -> None:
    """`rows` were read from `sheet`. `more` has further cells to set, by their row's number."""
    headings = [
        f"{name} (max {most:g})" if most and name not in marks.PERSONAL[1:] else name
        for name, most in marks.columns(tasks).items()
        if label(name) not in sheet.columns
    ]
    table = [list(row) for row in sheet.rows]
    width = max(map(len, table[sheet.top :]))
    table[sheet.top] += [""] * (width - len(table[sheet.top])) + headings
    places = {label(heading): i for i, heading in enumerate(table[sheet.top])}

    def who(group: Sequence[int]) -> str:
        return "; ".join(identity.describe(members.people[n][-1]) for n in group)

    cells = {row.number: {"who": who(row.group), **more.get(row.number, {})} for row in rows}
    listed = {frozenset(row.group) for row in rows if row.member is None}
    for key, handin in members.handins.items():
        if frozenset(members.owners[key]) not in listed:
            table.append([])
            names = ", ".join(person.shown for person in handin.people)
            cells[len(table)] = {"student": key, "name": names, "who": who(members.owners[key])}
    for line in table[sheet.top :]:
        line += [""] * (len(table[sheet.top]) - len(line))
    changed = bool(headings)
    for number, values in cells.items():
        for column, text in values.items():
            if column in places and plain(table[number - 1][places[column]]) != plain(safe(text)):
                table[number - 1][places[column]], changed = safe(text), True
    if changed:
        write_atomically(path, as_csv(table, sheet.delimiter))
