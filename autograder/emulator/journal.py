"""Collects the faults and clues that are found while the user's code runs."""

import sys
from dataclasses import dataclass, field
from types import FrameType

from autograder.emulator.findings import Finding


class Fault(Exception):
    """Stops a kernel. Its finding is in the journal already, so catching it changes nothing."""


@dataclass
class Journal:
    """The first finding of each kind. A fault is an error; a clue may explain a wrong result."""

    root: str  # the user's files are those under it
    faults: dict[str, Finding] = field(default_factory=dict)
    clues: dict[str, Finding] = field(default_factory=dict)

    def clear(self) -> None:
        self.faults.clear()
        self.clues.clear()

    def relative(self, filename: str) -> str:
        """The name of one of the user's files, relative to `root`; empty for any other file."""
        inside = filename.startswith(self.root + "/") and "/site-packages/" not in filename
        return filename[len(self.root) + 1 :] if inside else ""

    def place(self) -> tuple[str, int]:
        """The innermost line of the user's code that is running now."""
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
        return self.stop_at(self.finding(kind, message))

    def stop_at(self, finding: Finding) -> Fault:
        self.fail(finding)
        return Fault(finding.message)

    def clue(self, kind: str, message: str) -> None:
        if kind not in self.clues:
            self.clues[kind] = self.finding(kind, message)


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]
