"""The vocabulary for writing a task's tests. docs/new-task.md shows it in use."""

from typing import Any, NoReturn

import pytest

from autograder.judge.compare import Expected, assert_form, assert_matches
from autograder.judge.kinds import KINDS, Failure
from autograder.judge.probe import blank, probe, tile_side
from autograder.judge.timing import time_against
from autograder.protocol import Finding
from autograder.wire import Random

__all__ = [
    "Expected",
    "Random",
    "U",
    "assert_form",
    "assert_matches",
    "blank",
    "fail",
    "on_gpu",
    "probe",
    "tile_side",
    "time_against",
]

U = 2.0**-24
"""Float32's unit roundoff: one operation's result is off by at most this share of itself."""


def fail(kind: str, message: str) -> NoReturn:
    """Fail the test for this kind of bug. A hidden test shows the kind, but not the message."""
    if kind not in KINDS:
        raise ValueError(f"there is no kind of bug called {kind!r}")
    raise Failure(Finding(kind, message))


def on_gpu(*values: Any) -> Any:
    """A case for `parametrize` that is too large for the interpreter, so only a GPU runs it."""
    return pytest.param(*values, marks=pytest.mark.gpu)
