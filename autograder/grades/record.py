"""The grade record: what was judged, in the one stored form that every renderer reads."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from autograder.course.settings import Ramp
from autograder.files import write_json
from autograder.validation import load_stored

VERSION = 1

Status = Literal["passed", "failed", "pending", "not_started"]


@dataclass(frozen=True)
class Timing:
    shape: str
    student_us: float
    torch_us: float
    bandwidth_share: float

    @property
    def ratio(self) -> float:
        """The multiple of torch's time, which is what a task's `speed` setting is written in."""
        return self.student_us / self.torch_us

    @property
    def speed_up(self) -> float:
        """How many times as fast as torch. This is the figure that people are shown."""
        return self.torch_us / self.student_us


@dataclass(frozen=True)
class Check:
    """One test function over all of its cases: it earns its weight whole or not at all."""

    name: str
    title: str
    status: Status
    weight: float = 1.0
    hidden: bool = False
    kind: str = ""  # of a failure: a built-in kind of bug, or one of the assignment's
    message: str = ""  # for the student
    staff_message: str = ""  # with the hidden input
    flagged: bool = False  # a person should look
    timings: tuple[Timing, ...] = ()


@dataclass(frozen=True)
class TaskResult:
    id: str
    title: str
    points: float
    checks: tuple[Check, ...]
    optional: bool = False
    by_hand: bool = False
    speed: Ramp | None = None
    family: str = ""
    notes: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    emulated: bool = True  # false if a GPU decided a case that the emulator could not run
    extra_credit: bool = False


@dataclass(frozen=True)
class Grade:
    assignment: str
    title: str
    tasks: tuple[TaskResult, ...]
    gpu: str = ""  # the card's name; empty when only the interpreter ran
    confinement: tuple[str, ...] = ()
    public_only: bool = False
    software: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    version: int = VERSION


def save(grade: Grade, path: Path) -> None:
    write_json(path, dataclasses.asdict(grade))


def load(path: Path) -> Grade:
    return load_stored(Grade, path)
