"""The stored settings: course.toml and assignment.toml. docs/reference.md describes each key."""

import re
import zoneinfo
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import tomlkit
from pydantic import AfterValidator, BeforeValidator, Field, Strict, StrictBool, StrictInt
from tomlkit.exceptions import TOMLKitError

from autograder import validation
from autograder.course import cuda, entries
from autograder.course.slurm import Slurm
from autograder.course.targets import MODAL, Modal, Target, require_destination
from autograder.emulator.cards import A100, CARDS
from autograder.errors import UsageError
from autograder.sandbox.protocol import UPSTREAM, Callee
from autograder.text import decode

T = TypeVar("T")

VERSION = 1
Number = Annotated[float, Strict()]
# With a standard offset, which prints as UTC-04:00, in place of tomlkit's own.
Moment = Annotated[datetime, Strict(), AfterValidator(lambda t: t.fromisoformat(t.isoformat()))]
Percent = Annotated[Number, Field(ge=0, le=100)]
Count = Annotated[StrictInt, Field(ge=0, le=10**6)]
Size = StrictInt | tuple[StrictInt, ...]


@dataclass(frozen=True)
class Ramp:
    """Multiples of torch's time that earn all of the speed points, and none."""

    full: Number
    zero: Number

    def __post_init__(self) -> None:
        if not 0 < self.full < self.zero:
            raise ValueError("speed needs 0 < full < zero.")


@dataclass(frozen=True)
class RubricRow:
    id: str
    title: str
    points: Number


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    file: str
    points: Number
    entry: Annotated[str, BeforeValidator(entries.joined)] = ""
    aliases: tuple[str, ...] = ()
    optional: StrictBool = False
    requires: tuple[str, ...] = ()
    speed: Ramp | None = None
    tf32: StrictBool = False
    autotune: StrictBool = True
    copies: StrictBool = True
    rubric: tuple[RubricRow, ...] = ()
    max_pages: StrictInt = 0
    family: str = ""
    # Not in the repr, which stored fingerprints hash.
    sizes: tuple[Size, ...] = field(default=(), repr=False)
    requires_hidden: StrictBool = field(default=True, repr=False)
    extra_credit: StrictBool = field(default=False, repr=False)
    writes: tuple[str, ...] = field(default=(), repr=False)
    torch_ops: tuple[str, ...] = field(default=(), repr=False)
    weights: tuple[str, ...] = field(default=(), repr=False)
    outputs: tuple[str, ...] = field(default=(), repr=False)
    scalars: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+", self.id):
            raise ValueError(f"the id {self.id!r} may hold only letters, digits and underscores.")
        if not self.file or Path(self.file).name != self.file:
            raise ValueError(f"file must be a plain file name, not {self.file!r}.")
        if self.points < 0:
            raise ValueError("points cannot be negative.")
        if self.extra_credit and not self.optional:
            raise ValueError(f"{self.id} is extra credit, so it needs `optional = true`.")
        if self.sizes and not self.speed:
            raise ValueError(f"{self.id} has sizes to time, but no speed.")
        if bool(self.entry) == bool(self.rubric):
            raise ValueError(f"{self.id} needs either an entry, or a rubric if a person marks it.")
        known = [name for callee in self.callees for name in callee.parameters]
        if unknown := set(self.writes) - {*known, UPSTREAM}:
            raise ValueError(f"{self.id} writes {min(unknown)}, which is no argument of its entry.")
        if self.speed and not self.entry:
            raise ValueError(f"{self.id} has a speed, but no entry to time.")
        if self.rubric and abs(sum(row.points for row in self.rubric) - self.points) > 1e-9:
            raise ValueError(f"the rubric of {self.id} does not add up to {self.points:g} points.")

    @property
    def callees(self) -> list[Callee]:
        return entries.parse(self.entry, self.weights)

    @property
    def function(self) -> str:
        """The first entry point, by which the task's file is found."""
        return self.callees[0].name if self.entry else ""

    @property
    def parameters(self) -> list[str]:
        return list(self.callees[0].parameters) if self.entry else []


@dataclass(frozen=True)
class Bug:
    """A kind of bug that this assignment's tests can name."""

    id: str
    summary: str
    hint: str = ""


@dataclass(frozen=True)
class Late:
    percent_per_day: Percent = 0.0  # of the points earned
    grace_minutes: Count = 0
    max_days: Count | None = None  # later work earns nothing
    slip_days: Count = 0  # that each student has for the term
    max_slip_days: Count | None = None  # on one assignment

    @property
    def has_penalty(self) -> bool:
        return bool(self.percent_per_day) or self.max_days is not None


@dataclass(frozen=True)
class LateChanges:
    """Where an assignment's policy differs from the course's."""

    percent_per_day: Percent | None = None
    grace_minutes: Count | None = None
    max_days: Count | None = None
    max_slip_days: Count | None = None

    def applied_to(self, policy: Late) -> Late:
        return replace(policy, **{k: value for k, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class AssignmentSettings:
    version: StrictInt
    title: str
    task: tuple[Task, ...]
    given: tuple[str, ...] = ()
    due: Moment | None = None
    bug: tuple[Bug, ...] = ()
    late: LateChanges = LateChanges()

    def __post_init__(self) -> None:
        if self.due and self.due.tzinfo is None:
            raise ValueError("due needs its offset from UTC, as in 2030-10-01T23:59:00-04:00.")
        seen: set[str] = set()
        for task in self.task:
            if task.id in seen:
                raise ValueError(f"two tasks have the id {task.id}.")
            if unknown := set(task.requires) - seen:
                raise ValueError(f"{task.id} requires {min(unknown)}, which is no earlier task.")
            if task.entry and not task.file.endswith((".py", ".cu")):
                raise ValueError(f"{task.id} has an entry, so its file must end in .py or .cu.")
            cuda.check(task, self.task[: len(seen)])
            seen.add(task.id)


@dataclass(frozen=True)
class CourseSettings:
    version: StrictInt
    title: str
    current: str
    term: str = ""
    handin: str = "{name}-{assignment}"
    gpu: str = ""
    slurm: Slurm = field(default_factory=Slurm)
    timezone: str = "UTC"
    hand_marking: Literal["csv", "gradescope"] = "csv"  # where tasks with a rubric are marked
    late: Late = Late()
    card: str = A100.name  # that the emulator stands in for
    targets: dict[str, Target] = field(default_factory=dict)
    modal: Modal = field(default_factory=Modal)
    leave_out: tuple[str, ...] = ()  # assignments that are here, but no part of the course

    def __post_init__(self) -> None:
        for name in self.targets:
            require_destination(name)
            if name.lower() == MODAL:
                raise ValueError("Modal's settings go under [modal], not [targets.modal].")
        if self.card not in CARDS:
            raise ValueError(f"card must be one of {', '.join(CARDS)}, not {self.card!r}.")
        try:
            course_zone(self.timezone)
        except (KeyError, ValueError, OSError):
            message = f"{self.timezone!r} is no time zone. One is America/New_York."
            raise ValueError(message) from None


def possible_points(tasks: Iterable[Task]) -> float:
    return round(sum(task.points for task in tasks if not task.extra_credit), 2)


def course_zone(name: str) -> tzinfo:
    """UTC works even on a machine with no database of zones."""
    return timezone.utc if name == "UTC" else zoneinfo.ZoneInfo(name)


def same_term(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def read(kind: type[T], path: Path) -> T:
    return validate(kind, read_document(path), path)


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """With its comments and layout, so that it can be edited and written back."""
    try:
        return tomlkit.parse(decode(path.read_bytes()).replace("\xa0", " "))  # as a web page pastes
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except TOMLKitError as error:
        raise UsageError(f"{path}: {error}") from error


def validate(kind: type[T], document: tomlkit.TOMLDocument, path: Path) -> T:
    data = document.unwrap()
    validation.require_known_version(data, VERSION, path)
    try:
        return validation.load(kind, data)
    except validation.InvalidData as error:
        raise UsageError(f"{path}: {error}") from error
