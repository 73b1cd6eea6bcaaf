"""The vocabulary for writing a task's tests. docs/new-task.md shows it in use."""

from typing import Any

import pytest

from autograder.judge.compare import Expected, assert_form, assert_matches
from autograder.judge.probe import blank, probe, tile_side
from autograder.judge.timing import time_against
from autograder.wire import Random

__all__ = [
    "Expected",
    "Random",
    "U",
    "assert_form",
    "assert_matches",
    "blank",
    "on_gpu",
    "probe",
    "tile_side",
    "time_against",
]

U = 2.0**-24
"""Float32's unit roundoff: one operation's result is off by at most this share of itself."""


def on_gpu(*values: Any) -> Any:
    """A case for `parametrize` that is too large for the interpreter, so only a GPU runs it."""
    return pytest.param(*values, marks=pytest.mark.gpu)
