"""The grade record: what was judged, in the one stored form that every renderer reads."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from autograder.files import write_json
from autograder.settings import Ramp
from autograder.stored import load_stored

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
        return self.student_us / self.torch_us


@dataclass(frozen=True)
class Check:
    """One test function over all of its cases: it earns its weight whole or not at all."""

    name: str
    title: str
    status: Status
    weight: float = 1.0
    hidden: bool = False
    kind: str = ""  # of a failure: a key of judge.kinds.KINDS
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
