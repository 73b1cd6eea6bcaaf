"""The stored settings: course.toml and assignment.toml. docs/reference.md describes each key."""

import re
import sys
import zoneinfo
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from autograder import schema
from autograder.errors import UsageError
from autograder.text import decode

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

VERSION = 1


@dataclass(frozen=True)
class Ramp:
    """Multiples of torch's time that earn all of the speed points, and none."""

    full: float
    zero: float

    def __post_init__(self) -> None:
        if not 0 < self.full < self.zero:
            raise ValueError("speed needs 0 < full < zero.")


@dataclass(frozen=True)
class RubricRow:
    id: str
    title: str
    points: float


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    file: str
    points: float
    entry: str = ""
    aliases: tuple[str, ...] = ()
    optional: bool = False
    requires: tuple[str, ...] = ()
    speed: Ramp | None = None
    tf32: bool = False
    autotune: bool = True
    copies: bool = True
    rubric: tuple[RubricRow, ...] = ()
    max_pages: int = 0
    family: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+", self.id):
            raise ValueError(f"the id {self.id!r} may hold only letters, digits and underscores.")
        if not self.file or Path(self.file).name != self.file:
            raise ValueError(f"file must be a plain file name, not {self.file!r}.")
        if self.points < 0:
            raise ValueError("points cannot be negative.")
        if bool(self.entry) == bool(self.rubric):
            raise ValueError(f"{self.id} needs either an entry, or a rubric if a person marks it.")
        if self.entry and not re.fullmatch(r"\w+\([\w, ]*\)", self.entry):
            raise ValueError(f'entry must read like "add(x, y)", not {self.entry!r}.')
        if self.rubric and abs(sum(row.points for row in self.rubric) - self.points) > 1e-9:
            raise ValueError(f"the rubric of {self.id} does not add up to {self.points:g} points.")

    @property
    def function(self) -> str:
        return self.entry.partition("(")[0]

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\w+", self.entry)[1:]


@dataclass(frozen=True)
class AssignmentSettings:
    version: int
    title: str
    task: tuple[Task, ...]
    given: tuple[str, ...] = ()
    due: datetime | None = None

    def __post_init__(self) -> None:
        if self.due and self.due.tzinfo is None:
            raise ValueError("due needs its offset from UTC, as in 2030-10-01T23:59:00-04:00.")
        seen: set[str] = set()
        for task in self.task:
            if task.id in seen:
                raise ValueError(f"two tasks have the id {task.id}.")
            if unknown := set(task.requires) - seen:
                raise ValueError(f"{task.id} requires {min(unknown)}, which is no earlier task.")
            seen.add(task.id)


@dataclass(frozen=True)
class Slurm:
    account: str = ""
    partition: str = ""
    gpus: str = "1"  # a whole card, for timing
    debug_gpus: str = ""  # what students debug on, if that is something smaller
    time: str = "00:30:00"
    concurrency: int = 4
    cpus: int = 4  # for each task of grade-class's array, as is the memory
    memory: str = "24G"

    def __post_init__(self) -> None:
        if min(self.concurrency, self.cpus) < 1:
            raise ValueError("concurrency and cpus must be at least 1.")


@dataclass(frozen=True)
class Late:
    percent_per_day: float = 0.0  # of the points earned, for each day that has begun
    grace_minutes: int = 0
    max_days: int | None = None  # later work earns nothing

    def __post_init__(self) -> None:
        if not 0 <= self.percent_per_day <= 100:
            raise ValueError("percent_per_day must be from 0 to 100.")
        if not 0 <= self.grace_minutes <= 10**6 or (self.max_days or 0) < 0:
            raise ValueError("grace_minutes must be from 0 to a million, and max_days from 0 up.")


@dataclass(frozen=True)
class CourseSettings:
    version: int
    title: str
    current: str
    term: str = ""
    handin: str = "{name}-{assignment}"
    gpu: str = ""
    slurm: Slurm = Slurm()
    timezone: str = "UTC"
    hand_marking: Literal["csv", "gradescope"] = "csv"  # where tasks with a rubric are marked
    late: Late = Late()

    def __post_init__(self) -> None:
        if self.timezone != "UTC":  # which needs no database of zones
            try:
                zoneinfo.ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                message = f"{self.timezone!r} is no time zone. One is America/New_York."
                raise ValueError(message) from None


def same_term(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def read(kind: type[T], path: Path) -> T:
    try:
        data = tomllib.loads(decode(path.read_bytes()).replace("\xa0", " "))  # as a web page pastes
        version = data.get("version")
        if isinstance(version, int) and version > VERSION:
            raise UsageError(f"{path} has format version {version}: update the autograder.")
        return schema.load(kind, data)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, schema.SchemaError) as error:
        raise UsageError(f"{path}: {error}") from error
