"""The little that the class's tables need of each submission, so that memory stays small."""

import statistics
from collections import Counter
from dataclasses import dataclass

from autograder import score
from autograder.classroom.roster import Person
from autograder.classroom.standing import Standing, State
from autograder.classroom.store import Change
from autograder.record import Status
from autograder.score import Score
from autograder.settings import Task


@dataclass(frozen=True, slots=True)
class Cell:
    earned: float
    pending: bool
    status: Status
    bug: str  # the kind of the failure that the student reads first
    ratio: float  # to torch's time, as a geometric mean; 0 if no time counts


@dataclass(frozen=True, slots=True)
class Row:
    key: str
    people: tuple[Person, ...]
    state: State
    total: Score
    days_late: int | None
    cells: tuple[Cell, ...]  # in the order of the tasks
    concerns: tuple[str, ...]
    reports: tuple[str, ...]

    @property
    def names(self) -> str:
        return ", ".join(person.shown for person in self.people)

    @property
    def exported(self) -> str:
        """Empty unless the total is final."""
        return {"final": f"{self.total.earned:g}", "excused": "EX"}.get(self.state, "")


@dataclass(frozen=True)
class Overview:
    title: str
    tasks: tuple[Task, ...]
    rows: tuple[Row, ...]
    notes: tuple[str, ...]
    card: str
    changes: tuple[Change, ...]  # made by this run

    @property
    def possible(self) -> float:
        return round(sum(task.points for task in self.tasks), 2)

    @property
    def states(self) -> str:
        counts = Counter(row.state for row in self.rows)
        return ", ".join(f"{count:,} {state}" for state, count in counts.most_common())


def cells(standing: Standing) -> tuple[Cell, ...]:
    found = []
    for task in standing.grade.tasks:
        points = standing.scores[task.id]
        bug = next((check.kind for check in task.checks if check.status == "failed"), "")
        ratios = [
            t.ratio for check in task.checks if check.status == "passed" for t in check.timings
        ]
        ratio = statistics.geometric_mean(ratios) if ratios else 0.0
        found.append(Cell(points.earned, bool(points.pending), score.task_status(task), bug, ratio))
    return tuple(found)
