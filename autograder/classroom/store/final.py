"""A submission's final grade, as `grade-class` stores it for others to publish."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.validation import load_stored

VERSION = 1
STUDENTS = "students"
FILE = "final.json"


@dataclass(frozen=True)
class Submitter:
    """Any of the three may be empty, as an export need not give it."""

    name: str = ""
    id: str = ""
    email: str = ""


@dataclass(frozen=True)
class Final:
    assignment: str
    submitters: tuple[Submitter, ...]
    digest: str  # `Submission.digest` of the files as handed in; empty if they were unreadable
    results: dict[str, Any]  # all of results.json: GPU results, hand marks, overrides, lateness
    pending: bool  # some points are not judged yet, so the total is not final
    version: int = VERSION


def load_finals(folder: Path) -> list[Final]:
    """One for each submission in the output folder of `grade-class`."""
    paths = sorted((folder / STUDENTS).glob(f"*/{FILE}"))
    if not paths:
        raise UsageError(f"{folder} holds no grades. Name the --out folder of grade-class.")
    return [load_stored(Final, path) for path in paths]
