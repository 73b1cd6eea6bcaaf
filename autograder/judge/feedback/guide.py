"""What a task tells the grader so that a failure can be explained: tests/mistakes.py."""

import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from autograder.course.settings import Task
from autograder.errors import GraderError
from autograder.judge.compare import Expected
from autograder.sandbox.protocol import Callee

FILE = "mistakes.py"


@dataclass(frozen=True)
class Guide:
    """A task's reference, the axes of its inputs, and its usual mistakes.

        GUIDES = {
            "row_sum": Guide(
                reference.row_sum,
                axes="rows columns",
                mistakes={"The rows are averaged, not summed.": lambda x: x.mean(1)},
            )
        }

    `reference` takes the entry point's arguments, and returns what `assert_matches` expects.
    `axes` names each argument's axes, with commas between the arguments. Axes of one name shrink
    together, and `_` is an axis or a scalar that stays as it is. `allowed` says whether the handout
    allows a smaller input. Each mistake gets the arguments in float64, and returns what a kernel
    with that mistake would.
    """

    reference: Callable[..., Expected | tuple[Expected, ...]]
    axes: str = ""
    mistakes: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    allowed: Callable[..., Any] = lambda *args: True

    def axes_of(self, args: Sequence[Any]) -> list[list[str]]:
        """A name for each axis of each argument. One with fewer axes takes the last names."""
        named = [part.split() for part in self.axes.split(",")] + [[]] * len(args)
        return [
            names[len(names) - _rank(arg) :] if 0 < _rank(arg) <= len(names) else []
            for arg, names in zip(args, named, strict=False)
        ]


def guide_key(task: Task, callee: Callee) -> str:
    """Such as "codec", "codec.decode" for a further entry point, and "codec.backward"."""
    further = callee.name != task.function
    return ".".join([task.id, *[callee.name] * further, *["backward"] * bool(callee.gradients)])


def load_guide(tests: Path, key: str) -> Guide | None:
    """Call it while the tests' own modules can be imported."""
    if not (tests / FILE).is_file():
        return None
    try:
        return runpy.run_path(str(tests / FILE))["GUIDES"].get(key)
    except Exception as error:
        raise GraderError(f"{tests / FILE} gives no GUIDES: {error!r}") from error


def _rank(arg: Any) -> int:
    return len(arg) if isinstance(arg, torch.Size) else getattr(arg, "ndim", 0)
