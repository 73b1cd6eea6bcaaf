"""What `grade-class` keeps between runs. Each file is replaced whole, by one process at a time."""

import contextlib
import fcntl
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from autograder.classroom.exports import Handin
from autograder.classroom.final import VERSION
from autograder.classroom.roster import Person
from autograder.errors import UsageError
from autograder.files import write_atomically
from autograder.record import Timing
from autograder.stored import as_json, load_stored

T = TypeVar("T")


@dataclass(frozen=True)
class ClassList:
    assignment: str = ""
    handins: dict[str, Handin] = field(default_factory=dict)  # by key, which names its folders
    keys: dict[str, str] = field(default_factory=dict)  # of every identity ever seen
    roster: tuple[Person, ...] = ()
    notes: tuple[str, ...] = ()
    round: int = 0  # of timing: --retime starts the next
    term: str = ""
    hidden_tests: bool = False
    version: int = VERSION


@dataclass(frozen=True)
class Export:
    """The class's archive, as last unpacked."""

    stamp: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    lost: tuple[str, ...] = ()
    version: int = VERSION


@dataclass(frozen=True)
class Intake:
    stamp: str = ""  # of the files' sizes and times, to tell when they need reading again
    digest: str = ""  # of the files as handed in
    code: dict[str, str] = field(default_factory=dict)  # a fingerprint for each task
    documents: dict[str, str] = field(default_factory=dict)  # a fingerprint for each report
    notes: tuple[str, ...] = ()  # for the student too
    concerns: tuple[str, ...] = ()
    problem: str = ""
    resubmitted: bool = False
    version: int = VERSION


@dataclass(frozen=True)
class Sources:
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
    made: tuple[Replacement, ...] = ()
    version: int = VERSION


@dataclass(frozen=True)
class Timed:
    """Times that count."""

    card: str
    round: int
    when: float
    checks: dict[str, tuple[Timing, ...]]


@dataclass(frozen=True)
class Run:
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
    confirmed: bool  # false while a crash, or a lack of memory, may be the machine's doing
    grade: Any  # a grade record of this one task, parsed only when it is shown
    timed: Timed | None = None


@dataclass(frozen=True)
class Runs:
    tasks: dict[str, Run] = field(default_factory=dict)
    version: int = VERSION


@dataclass(frozen=True)
class Published:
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
class History:
    scores: dict[str, dict[str, str]] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    marks: str = ""  # a fingerprint of the marks.csv that these scores come from
    marked: bool = False  # it had entries
    version: int = VERSION


@dataclass(frozen=True)
class Store:
    out: Path

    @property
    def folder(self) -> Path:
        return self.out / "store"

    def path(self, kind: type, key: str = "") -> Path:
        return self.folder / (key and f"work/{key}") / f"{kind.__name__.lower()}.json"

    def load(self, kind: type[T], key: str = "") -> T:
        """An empty one if there is none yet."""
        path = self.path(kind, key)
        return load_stored(kind, path) if path.exists() else kind()

    def save(self, stored: object, key: str = "") -> None:
        write_if_changed(self.path(type(stored), key), as_json(stored))

    @contextlib.contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise UsageError(f"Another grade-class is at work in {self.out}.") from None
            except OSError:
                pass  # some cluster file systems have no locks
            yield


def write_if_changed(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def file_fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:24]
