"""Load and save a class folder's records. Each file is replaced whole."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, TypeVar, cast

import filelock

from autograder.classroom.store.migrate import migrated
from autograder.classroom.store.records import ClassList
from autograder.errors import GraderError, UsageError
from autograder.files import write_atomically
from autograder.validation import Damaged, as_json, load_stored


class Record(Protocol):
    FILE: ClassVar[str]


T = TypeVar("T", bound=Record)


@dataclass(frozen=True)
class Store:
    out: Path

    @property
    def folder(self) -> Path:
        return self.out / "store"

    def path(self, kind: type[Record], key: str = "") -> Path:
        return self.folder / (key and f"work/{key}") / kind.FILE

    def load(self, kind: type[T], key: str = "") -> T:
        """An empty one if there is none yet."""
        path = self.path(kind, key)
        try:
            stored = load_stored(kind, path) if path.exists() else kind()
        except Damaged as error:
            raise Damaged(f"{error} Run grade-class again, which repairs it.") from error
        return cast(T, migrated(stored)) if isinstance(stored, ClassList) else stored

    def save(self, stored: Record, key: str = "") -> None:
        write_if_changed(self.path(type(stored), key), as_json(stored))

    @contextlib.contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[None]:
        """Keep other runs out. Without `wait`, refuse to start while another one holds the lock."""
        lock = filelock.FileLock(self.folder / "lock")
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout:
            raise UsageError(f"Another grade-class is at work in {self.out}.") from None
        except OSError as error:
            raise GraderError(
                f"Cannot lock {lock.lock_file}: {error.strerror}. Two runs at once could lose "
                "results, so nothing was done. Use an --out on a file system that has locks."
            ) from error
        try:
            yield
        finally:
            lock.release()


def write_if_changed(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
