"""Read marks.csv: hand marks, overrides and extensions, and whom each row is for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.exports.handin import Person, plain_id
from autograder.classroom.people import identity
from autograder.classroom.people.lateness import MOST_DAYS, Deadline, Extension
from autograder.classroom.people.sheet import Sheet, label, number, read_sheet, require_unique
from autograder.classroom.store.records import ClassList
from autograder.course.settings import Task
from autograder.errors import UsageError
from autograder.text import clip

FILE = "marks.csv"
TOTAL, EXTRA, DAYS_LATE, EXTENSION = "override total", "extra credit", "days late", "extension days"
PERSONAL = (TOTAL, EXTRA, DAYS_LATE, EXTENSION)  # the other entries mark the work itself
EXCUSED = "EX"
KEPT_BY_THE_TOOL = ("who", "work", "replaced")
_TEXT = ("student", "name", "comment", "reason", "member", "checked", *KEPT_BY_THE_TOOL)

Value = float | Extension | str


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts
    label: str  # the same for as long as its `student` and `member` cells are
    group: tuple[int, ...]  # the people whom its `student` cell stands for
    member: int | None  # the one of them whom it is for
    entries: dict[str, Value]  # by column
    text: dict[str, str]  # its filled cells, as typed
    by_id: bool  # its `student` cell is no key

    @property
    def people(self) -> frozenset[int]:
        return frozenset(self.group if self.member is None else [self.member])

    @property
    def is_filled(self) -> bool:
        return bool(self.entries or {"comment", "reason"} & set(self.text))


def columns(tasks: Sequence[Task]) -> dict[str, float | None]:
    """Each column's largest value; None for text."""
    most = round(sum(task.points for task in tasks), 2)
    found: dict[str, float | None] = {"student": None, "name": None}
    found |= {f"{task.id} {row.id}": row.points for task in tasks for row in task.rubric}
    found |= {"comment": None, EXTENSION: MOST_DAYS, DAYS_LATE: MOST_DAYS}
    found |= {"reason": None, TOTAL: most}
    found |= {f"override {task.id}": task.points for task in tasks if task.entry and task.points}
    return found | {EXTRA: most} | dict.fromkeys(("member", "checked", *KEPT_BY_THE_TOOL))


def open_sheet(path: Path) -> Sheet:
    if not path.exists():
        return Sheet([["student", "name"]], 0, ",")
    sheet = read_sheet(path, lambda row: "student" in row, "a column called student")
    require_unique(path, sheet.columns)
    return sheet


def people_in(path: Path) -> list[tuple[str, list[Person]]]:
    """Each row's `student` cell, and the people whom its `who` cell describes."""
    return [
        (cells.get("student", ""), identity.described(cells.get("who", "")))
        for _, cells in open_sheet(path).records()
    ]


def read_marks(
    path: Path,
    tasks: Sequence[Task],
    deadline: Deadline,
    members: ClassList,
    earlier: Iterable[str] = (),
) -> tuple[Sheet, list[Row]]:
    """Every faulty entry is named at once. `earlier` has the keys of the run before this one."""
    sheet, limits = open_sheet(path), {label(name): most for name, most in columns(tasks).items()}
    directory = _Directory(members, earlier)
    rows, faults = [], []
    given: dict[tuple[frozenset[int], int | None, str], Value] = {}
    for place, cells in sheet.records():
        entries, problems = _entries(cells, limits, deadline)
        student = cells.get("student", "")
        try:
            group = directory.group(student, cells.get("who", ""), cells.get("name", ""))
            member = directory.member(group, cells.get("member", ""))
        except LookupError as error:
            if entries or problems or {"comment", "reason", "checked"} & set(cells):
                problems.insert(0, str(error))
        else:
            name = f"{plain_id(student)} {plain_id(cells.get('member', ''))}".strip()
            rows.append(
                Row(place, name, group, member, entries, cells, not directory.is_key(student))
            )
            if member is not None and (shared := set(entries) - set(PERSONAL)):
                problems.append(f"{min(shared)} is for the whole group, so `member` must be empty")
            if any(
                given.setdefault((frozenset(group), member, c), v) != v for c, v in entries.items()
            ):
                problems.append("an earlier row has other entries for this student")
        faults += [f"  row {place}, {clip(student, 80) or 'no student'}: {p}." for p in problems]
    if faults:
        raise UsageError("\n".join([f"Mend {path}, and run this again:", *faults[:50]]))
    return sheet, rows


class _Directory:
    """Whom a row's cells stand for. It raises LookupError with what is wrong."""

    def __init__(self, members: ClassList, earlier: Iterable[str]) -> None:
        self._people = members.people
        self._by_key = {plain_id(key): group for key, group in members.owners.items()}
        self._by_description: dict[str, set[int]] = defaultdict(set)
        known, present = defaultdict(set), defaultdict(set)
        for n, seen in members.people.items():
            for person in seen:
                self._by_description[identity.describe(person)].add(n)
            for text in seen[-1].ids:
                known[text].add(n)
        for key, handin in members.handins.items():
            for n, person in zip(members.owners[key], handin.people, strict=True):
                for text in person.ids:
                    present[text].add(n)
        self._by_id = known | present
        # A new row was typed for the hand-in that staff last saw.
        groups = (members.owners[key] for key in (*members.handins, *earlier))
        self._groups = {n: group for group in groups for n in group}

    def is_key(self, student: str) -> bool:
        return plain_id(student) in self._by_key

    def group(self, student: str, who: str, name: str) -> tuple[int, ...]:
        """A key, or else an id or an email. Once `who` is filled in, the two must agree."""
        described = [self._by_description[identity.describe(p)] for p in identity.described(who)]
        holders = self._by_id.get(plain_id(student), set())
        group = self._by_key.get(plain_id(student))
        if group is not None:
            agree = all(not each.isdisjoint(group) for each in described)
        elif described and all(described) and student:
            group = tuple(min(each & holders or each) for each in described)
            had_it = {n for n in group for p in self._people[n] if plain_id(student) in p.ids}
            agree = not (holders or had_it).isdisjoint(group)
        elif len(holders) == 1:
            seen = self._people[min(holders)]
            if not any(identity.could_be_called(person, name) for person in seen):
                raise LookupError(f"that is {seen[-1].shown}'s. If you mean them, clear `name`")
            return self._groups.get(min(holders), tuple(holders))
        else:
            raise LookupError(
                "several students have this id" if holders else "there is no such student"
            )
        if not agree:
            raise LookupError(
                "`student` and `who` are different people. Put the right key from gradebook.csv "
                "under `student`, and clear `who`"
            )
        return group

    def member(self, group: Sequence[int], text: str) -> int | None:
        if not text:
            return None
        found = [n for n in group if any(person.answers_to(text) for person in self._people[n])]
        if len(found) != 1:
            names = " and ".join(self._people[n][-1].shown for n in group)
            raise LookupError(f"{clip(text, 80)!r} is not the id, email or name of one of {names}")
        return found[0]


def _entries(
    cells: dict[str, str], limits: dict[str, float | None], deadline: Deadline
) -> tuple[dict[str, Value], list[str]]:
    entries: dict[str, Value] = {}
    problems = []
    for column, cell in cells.items():
        if column in _TEXT or column.startswith("note"):
            continue
        value, most = number(cell), limits.get(column)
        if most is None:
            where = f"the unknown column {clip(column, 60)!r}" if column else "no column"
            problems.append(f"{clip(cell, 40)!r} is in {where}; call a column of your own 'note'")
        elif column == TOTAL and cell.upper() == EXCUSED:
            entries[column] = EXCUSED
        elif column == EXTENSION and value is None:
            try:
                entries[column] = deadline.read_extension(cell)
            except ValueError as error:
                problems.append(f"the extension {clip(cell, 40)!r} {error}")
        elif value is None or not 0 <= value <= most:
            problems.append(f"{column} is {clip(cell, 40)!r}, not a number from 0 to {most:g}")
        elif column == EXTENSION:
            entries[column] = Extension(value)
        else:
            entries[column] = value if column == DAYS_LATE else round(value, 2)
    if "reason" not in cells and any(column.startswith("override") for column in cells):
        problems.append("an override needs a reason")
    return entries, problems
