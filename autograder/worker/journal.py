"""What was observed during one call of the student's function."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType

import torch

from autograder.protocol import Finding, Launch, Reply


class Fault(Exception):
    """Stops a kernel. Its finding is in the journal already, so catching it changes nothing."""


@dataclass
class Journal:
    root: str  # the student's files are those under it
    faults: dict[str, Finding] = field(default_factory=dict)
    clues: dict[str, Finding] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    buffers: list[int] = field(default_factory=list)

    def clear(self) -> None:
        for notes in (self.faults, self.clues, self.launches, self.buffers):
            notes.clear()

    def relative(self, filename: str) -> str:
        """The name of a student's file within the submission; empty for any other file."""
        inside = filename.startswith(self.root + "/") and "/site-packages/" not in filename
        return filename[len(self.root) + 1 :] if inside else ""

    def place(self) -> tuple[str, int]:
        """The innermost line of student code that is running now."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if file := self.relative(frame.f_code.co_filename):
                return file, frame.f_lineno
            frame = frame.f_back
        return "", 0

    def finding(self, kind: str, message: str) -> Finding:
        return Finding(kind, message, *self.place())

    def fail(self, finding: Finding) -> None:
        self.faults.setdefault(finding.kind, finding)

    def stop(self, kind: str, message: str) -> Fault:
        self.fail(self.finding(kind, message))
        return Fault(message)

    def clue(self, kind: str, message: str) -> None:
        if kind not in self.clues:
            self.clues[kind] = self.finding(kind, message)

    def reply(self, microseconds: float = 0.0, result_bytes: int = 0) -> Reply:
        return Reply(
            tuple(self.faults.values()),
            tuple(self.clues.values()),
            tuple(self.launches[:1000]),
            tuple(self.buffers[:1000]),
            microseconds,
            result_bytes,
        )


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For the worker's own use of torch, which its watchers must not take for the student's."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield
