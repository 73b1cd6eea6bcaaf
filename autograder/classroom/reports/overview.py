"""A summary of each submission for the class's tables. Whole grades would not fit in memory."""

import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from autograder.classroom.assessment import Assessment, State
from autograder.classroom.exports.handin import Person
from autograder.classroom.similarity.scoring import IDENTICAL
from autograder.classroom.store.records import Change
from autograder.course.settings import Task, possible_points
from autograder.grades import score
from autograder.grades.record import Status
from autograder.grades.score import Score
from autograder.judge.feedback.bugs import BugKind


@dataclass(frozen=True, slots=True)
class Cell:
    earned: float
    pending: bool
    status: Status
    bug: str  # the kind of the failure that the student reads first
    speed_up: float  # over torch, as a geometric mean; 0 if no time counts
    overridden: bool = False  # staff set the points, in place of the tests


@dataclass(frozen=True, slots=True)
class StudentRow:
    key: str
    people: tuple[Person, ...]
    state: State
    total: Score
    days_late: int | None
    cells: tuple[Cell, ...]  # in the order of the tasks
    concerns: tuple[str, ...]
    reports: tuple[str, ...]
    folder: str  # in students/: the key, or `KEY.2` for a member with an assessment of their own

    @property
    def names(self) -> str:
        return ", ".join(person.shown for person in self.people)

    @property
    def exported(self) -> str:
        """Empty unless the total is final."""
        return {"final": f"{self.total.earned:g}", "excused": "EX"}.get(self.state, "")


@dataclass(frozen=True)
class SimilarPair:
    first: str  # a key
    second: str  # a key, or a place in a folder that was compared
    first_names: str
    second_names: str
    score: int
    where: str
    page: str = ""  # only the top pairs have one

    @property
    def identical(self) -> bool:
        return self.score == IDENTICAL


@dataclass(frozen=True)
class Similarity:
    pairs: tuple[SimilarPair, ...] = ()  # the most alike first
    folders: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on what could not be compared

    @property
    def attention(self) -> tuple[str, ...]:
        same = {name for p in self.pairs if p.identical for name in (p.first, p.second)}
        line = f"{len(same):,} submissions have the same code as another: see similarity.csv."
        return (*([line] if same else []), *self.notes)


@dataclass(frozen=True)
class Overview:
    title: str
    tasks: tuple[Task, ...]
    rows: tuple[StudentRow, ...]
    notes: tuple[str, ...]
    card: str
    changes: tuple[Change, ...]  # made by this run
    bug_kinds: Mapping[str, BugKind]
    similarity: Similarity = field(default_factory=Similarity)

    @property
    def possible(self) -> float:
        return possible_points(self.tasks)

    @property
    def states(self) -> str:
        counts = Counter(row.state for row in self.rows)
        return ", ".join(f"{count:,} {state}" for state, count in counts.most_common())


def cells(assessment: Assessment) -> tuple[Cell, ...]:
    found = []
    for task in assessment.grade.tasks:
        points = assessment.scores[task.id]
        bug = next((check.kind for check in task.checks if check.status == "failed"), "")
        speed_ups = [
            t.speed_up for check in task.checks if check.status == "passed" for t in check.timings
        ]
        speed_up = statistics.geometric_mean(speed_ups) if speed_ups else 0.0
        status = score.task_status(task)
        overridden = task.id in assessment.awards and not task.by_hand
        found.append(Cell(points.earned, bool(points.pending), status, bug, speed_up, overridden))
    return tuple(found)
