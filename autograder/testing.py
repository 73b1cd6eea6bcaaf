"""The vocabulary for writing a task's tests. docs/new-task.md shows it in use."""

from typing import Any, NoReturn

import pytest

from autograder.emulator.findings import Finding
from autograder.judge.compare import Expected, assert_form, assert_matches
from autograder.judge.feedback.bugs import Failure
from autograder.judge.feedback.guide import Guide
from autograder.judge.probe import blank, probe, spot_check, tile_side
from autograder.judge.speed import time_against
from autograder.judge.student import with_backward
from autograder.sandbox.values import Random

__all__ = [
    "Expected",
    "Guide",
    "Random",
    "U",
    "assert_form",
    "assert_matches",
    "blank",
    "fail",
    "on_gpu",
    "probe",
    "spot_check",
    "tile_side",
    "time_against",
    "with_backward",
]

U = 2.0**-24
"""Float32's unit roundoff: one operation's result is off by at most this share of itself."""


def fail(kind: str, message: str) -> NoReturn:
    """Fail the test for this kind of bug. A hidden test shows the kind, but not the message.

        fail("fusion", "The product is stored before its ReLU.")

    `kind` is a built-in one, or the id of a `[[bug]]` in assignment.toml.
    """
    raise Failure(Finding(kind, message))


def on_gpu(*values: Any) -> Any:
    """A case for `parametrize` that is too large for the interpreter, so only a GPU runs it.

    @pytest.mark.parametrize("n", [1, 1000, on_gpu(1 << 24)])
    """
    return pytest.param(*values, marks=pytest.mark.gpu)
