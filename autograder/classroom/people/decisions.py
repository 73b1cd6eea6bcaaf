"""What staff have decided for each person, from all the rows that concern them. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.classroom.people import identity, marks
from autograder.classroom.people.lateness import Extension
from autograder.classroom.people.ledger import can_go_stale, is_stale, listing, stamped, versions_of
from autograder.classroom.people.marks import EXCUSED, EXTENSION, PERSONAL, TOTAL, Row
from autograder.classroom.people.sheet import label
from autograder.classroom.store.records import ClassList, Ledger
from autograder.course.settings import Task
from autograder.files import short_code


@dataclass(frozen=True)
class Doubt:
    """It keeps a total from being final, until it is mended or staff enter its code."""

    text: str
    code: str = ""  # empty if it can only be mended

    def __str__(self) -> str:
        return self.text + (self.code and f" If all is well, enter {self.code} under `checked`.")


@dataclass(frozen=True)
class Marks:
    numbers: dict[str, float] = field(default_factory=dict)  # by column
    reasons: dict[str, str] = field(default_factory=dict)  # by column
    extensions: tuple[Extension, ...] = ()  # the longest counts
    excused: bool = False
    comment: str = ""
    checked: frozenset[str] = frozenset()
    replaced: bool = False  # marks.csv records a replacement
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()  # for staff

    def rubric(self, task: Task) -> list[float | None]:
        return [self.numbers.get(label(f"{task.id} {row.id}")) for row in task.rubric]

    def override(self, task: Task) -> tuple[float | None, str]:
        column = label(f"override {task.id}")
        return self.numbers.get(column), self.reasons.get(column, "")


class Decisions:
    def __init__(self, rows: Sequence[Row], members: ClassList, ledger: Ledger) -> None:
        self._members, self._ledger = members, stamped(ledger, rows)
        self._groups = {frozenset(members.owners[key]) for key in members.handins}
        self._rows: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            for number in row.people:
                self._rows[number].append(row)
        present = sorted({number for group in self._groups for number in group})
        self.entries = listing(rows)
        self.any_entered = any(row.is_filled for row in rows)
        self.orphans = [row for row in rows if row.is_filled and row.people.isdisjoint(present)]
        self._may_be: dict[int, list[Row]] = defaultdict(list)
        # A partner who has gone from a row may be here under another description, too.
        gone = [(n, row) for row in rows if row.entries for n in row.people - set(present)]
        latest = {n: seen[-1] for n, seen in members.people.items()}
        here = [latest[n] for n in present] if gone else []
        alike = identity.lookalikes(here, [latest[n] for n in dict(gone)])
        candidates = dict(zip(dict(gone), alike, strict=True))
        for number, row in gone:
            together = {n for group in members.owners.values() if number in group for n in group}
            for other in {present[i] for i in candidates[number]} - together:
                self._may_be[other].append(row)

    def for_person(self, key: str, number: int, version: str) -> Marks:
        """For one of the people of a hand-in, whose work is now at `version`."""
        group = frozenset(self._members.owners[key])
        rows = list({row.number: row for n in group for row in self._rows[n]}.values())
        mine = [row for row in rows if number in row.people]
        # A row of another of today's hand-ins marks that one's work.
        shared = [row for row in rows if row.people == group or row.people not in self._groups]
        sources = {
            column: found
            for column in sorted({column for row in rows for column in row.entries} - {EXTENSION})
            if (found := self._deciding(mine if column in PERSONAL else shared, column, version))
        }
        values = {column: found[0].entries[column] for column, found in sources.items()}
        notes = [
            f"{_rows([row])}, from before the group changed, counts here."
            for row, *_ in sources.values()
            if frozenset(row.group) != group
        ]
        notes += [
            f"{_rows([row])} names one member, but counts for all. For one alone, fill in `member`."
            for row in mine
            if row.by_id and len(row.people) > 1 and not set(PERSONAL).isdisjoint(row.entries)
        ]
        excused = values.get(TOTAL) == EXCUSED
        if excused and is_stale(self._ledger, sources[TOTAL][0], TOTAL, version):
            notes.append("Excused, and the hand-in has changed since.")
        doubts = [*self._doubts({TOTAL: sources[TOTAL]} if TOTAL in sources else sources, version)]
        doubts += [
            Doubt(
                f"{_rows([row])} has entries for somebody like this student who is not in the "
                f"export. If they are one person, enter the same for {key}, and clear that row.",
                short_code("alike", row.label, key),
            )
            for row in self._may_be[number]
        ]
        own = [row for row in rows if row.people == group]
        return Marks(
            {column: value for column, value in values.items() if isinstance(value, float)},
            {column: found[0].text.get("reason", "") for column, found in sources.items()},
            tuple(e for row in mine if isinstance(e := row.entries.get(EXTENSION), Extension)),
            excused,
            " ".join(_cells([*own, *mine], "comment")),
            frozenset(label(" ".join(_cells(rows, "checked"))).split()),
            bool(_cells(own, "replaced")),
            tuple(doubts),
            tuple(dict.fromkeys(notes)),
        )

    def _deciding(self, rows: Sequence[Row], column: str, version: str) -> list[Row]:
        """A member's own row beats the group's, and an entry for this work beats a stale one."""
        given = [row for row in rows if column in row.entries]
        given = [row for row in given if row.member is not None] or given
        return [row for row in given if not self._is_stale(row, column, version)] or given

    def _doubts(self, sources: Mapping[str, Sequence[Row]], version: str) -> Iterator[Doubt]:
        stale: dict[int, tuple[Row, list[str]]] = {}
        for column, rows in sources.items():
            if len({row.entries[column] for row in rows}) > 1:
                yield Doubt(f"{_rows(rows)} differ in `{column}`: keep one entry.")
            for row in rows:
                if self._is_stale(row, column, version):
                    stale.setdefault(row.number, (row, []))[1].append(column)
        for row, columns in stale.values():
            changes = sorted(
                {versions_of(self._ledger, row, column, version) for column in columns}
            )
            yield Doubt(
                f"The work has changed since this was entered in {_rows([row]).lower()}: "
                f"{', '.join(columns)}. Mark it again.",
                short_code(row.label, TOTAL in columns, changes),
            )

    def _is_stale(self, row: Row, column: str, version: str) -> bool:
        return can_go_stale(row, column) and is_stale(self._ledger, row, column, version)


def _cells(rows: Iterable[Row], column: str) -> list[str]:
    return list(dict.fromkeys(row.text[column] for row in rows if column in row.text))


def _rows(rows: Iterable[Row]) -> str:
    numbers = sorted({row.number for row in rows})
    return f"Row{'s' * (len(numbers) > 1)} {' and '.join(map(str, numbers))} of {marks.FILE}"
