"""A submission's final grade, as `grade-class` stores it for others to publish."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from autograder import schema
from autograder.errors import UsageError

T = TypeVar("T")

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


def load_stored(kind: type[T], path: Path) -> T:
    """Read any of the output folder's versioned JSON files."""
    try:
        data = json.loads(path.read_bytes())
        version = data.get("version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise UsageError(f"{path} has format version {version}: update the autograder.")
        return schema.load(kind, data)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


def as_json(stored: Any) -> str:
    """The text that `load_stored` reads back."""
    return json.dumps(dataclasses.asdict(stored), allow_nan=False) + "\n"
