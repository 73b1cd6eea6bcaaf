"""Telling whether a page for staff must be written again. What is lost here is only time."""

import functools
from pathlib import Path

from autograder.classroom.store.folder import Store, T
from autograder.errors import GraderError, UsageError
from autograder.files import file_fingerprint, fingerprint


def load_cache(store: Store, kind: type[T]) -> T:
    """An empty one if it is damaged."""
    try:
        return store.load(kind)
    except (UsageError, GraderError, RecursionError):
        return kind()


def file_stamp(path: Path) -> str:
    return file_fingerprint(path) if path.is_file() else ""


@functools.cache
def program_stamp() -> str:
    """Of the code and the templates that compare submissions and draw pages."""
    here = Path(__file__).parent
    paths = sorted([*here.rglob("*"), *(here.parent / "similarity").rglob("*")])
    return fingerprint([file_stamp(p) for p in paths if p.suffix in (".py", ".html", ".js")])
