"""The records in a class folder's store/. Their `FILE` and field names are a stored format."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from autograder.classroom.exports.handin import Handin, Person
from autograder.classroom.store.final import VERSION
from autograder.grades.record import Timing


@dataclass(frozen=True)
class ClassList:
    FILE: ClassVar = "classlist.json"
    assignment: str = ""
    handins: dict[str, Handin] = field(default_factory=dict)  # by key, which names its folders
    keys: dict[str, str] = field(default_factory=dict)  # of version 1 only
    roster: tuple[Person, ...] = ()
    notes: tuple[str, ...] = ()
    round: int = 0  # of timing: --retime starts the next
    term: str = ""
    hidden_tests: bool = False
    # By number, everybody ever seen: each way that they were described, with the latest last.
    people: dict[int, tuple[Person, ...]] = field(default_factory=dict)
    owners: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of every key ever given
    version: int = 2


@dataclass(frozen=True)
class Ledger:
    """Which version of the work each entry of marks.csv was made for."""

    FILE: ClassVar = "ledger.json"
    entries: dict[str, str] = field(default_factory=dict)  # by row, column and value
    shown: dict[int, str] = field(default_factory=dict)  # by person: what staff last saw
    written: tuple[str, ...] = ()  # each row with its `work` cell, as last written
    version: int = VERSION


@dataclass(frozen=True)
class Export:
    """The class's archive, as last unpacked."""

    FILE: ClassVar = "export.json"
    stamp: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    lost: tuple[str, ...] = ()
    version: int = VERSION


@dataclass(frozen=True)
class Compared:
    """The folders that --compare named."""

    FILE: ClassVar = "compared.json"
    folders: tuple[str, ...] = ()
    version: int = VERSION


@dataclass(frozen=True)
class Intake:
    FILE: ClassVar = "intake.json"
    stamp: str = ""  # of the files' sizes and times, to tell when they need reading again
    digest: str = ""  # of the files as handed in
    code: dict[str, str] = field(default_factory=dict)  # a fingerprint for each task
    documents: dict[str, str] = field(default_factory=dict)  # a fingerprint for each report
    notes: tuple[str, ...] = ()  # for the student too
    concerns: tuple[str, ...] = ()
    problem: str = ""
    resubmitted: bool = False  # before version 2, which has the ledger for that
    unread: tuple[str, ...] = ()  # files that may hold work
    doubts: tuple[str, ...] = ()  # about work that may not have been graded
    old_digest: str = ""  # as version 1 took it, and its replacements have it
    content: str = ""  # a fingerprint of all that was handed in, read or not
    work: str = ""  # names that content for the ledger
    version: int = 2  # version 1 left notebooks out of the sources and the digest


@dataclass(frozen=True)
class Sources:
    FILE: ClassVar = "sources.json"
    files: dict[str, str] = field(default_factory=dict)
    version: int = VERSION


@dataclass(frozen=True)
class Replacement:
    files: dict[str, str]
    reason: str
    time: str
    digest: str  # of the hand-in that it amends


@dataclass(frozen=True)
class Replacements:
    FILE: ClassVar = "replacements.json"
    made: tuple[Replacement, ...] = ()
    version: int = VERSION


@dataclass(frozen=True)
class Timed:
    """A task's first times, which are kept for as long as its code is the same."""

    card: str
    round: int
    when: float
    checks: dict[str, tuple[Timing, ...]]


@dataclass(frozen=True)
class TaskRun:
    """One task's result, with all that decides whether it still holds."""

    code: str
    tests: str
    requires: tuple[str, ...]  # the statuses of the tasks that it requires
    gpu: str
    grading_gpu: str
    timeout: float
    round: int
    when: float
    status: str
    kinds: tuple[str, ...]
    confirmed: bool  # false until a crash, or a lack of memory, has had its second try
    grade: Any  # a grade record of this one task, parsed only when it is shown
    timed: Timed | None = None

    @property
    def software(self) -> dict[str, str]:
        return self.grade["software"]


@dataclass(frozen=True)
class TaskRuns:
    FILE: ClassVar = "runs.json"
    tasks: dict[str, TaskRun] = field(default_factory=dict)
    version: int = VERSION


@dataclass(frozen=True)
class Published:
    FILE: ClassVar = "published.json"
    stamp: str = ""  # of all that a student's files were last written from
    version: int = VERSION


@dataclass(frozen=True)
class Change:
    time: str
    student: str
    task: str
    old: str
    new: str


@dataclass(frozen=True)
class ScoreHistory:
    FILE: ClassVar = "history.json"
    scores: dict[str, dict[str, str]] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    marks: str = ""  # a fingerprint of the marks.csv that these scores come from
    marked: bool = False  # it had entries
    entries: dict[str, str] = field(default_factory=dict)  # those entries, by their places
    version: int = VERSION
