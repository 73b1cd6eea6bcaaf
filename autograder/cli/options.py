"""The arguments and options that several commands share."""

import enum
import math
from pathlib import Path
from typing import Annotated

import typer


class Device(str, enum.Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


def _positive(seconds: float) -> float:
    if not 0 < seconds < math.inf:
        raise typer.BadParameter("it must be a number of seconds above 0.")
    return min(seconds, 1e6)


Hw = Annotated[str, typer.Argument(metavar="HW", help="The assignment: its folder's first word.")]
HwOrCurrent = Annotated[
    str | None, typer.Argument(metavar="[HW]", help="The assignment; by default the current one.")
]
DeviceOption = Annotated[
    Device, typer.Option("--device", help="auto takes the GPU if there is one.")
]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", metavar="ID", help="Only this task. Repeatable.")
]
Timeout = Annotated[
    float,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        help="Time limit for each task. Compile time is not counted.",
        callback=_positive,
    ),
]
CourseDir = Annotated[
    Path | None,
    typer.Option("--course", metavar="DIR", help="The course; by default the enclosing checkout."),
]
On = Annotated[
    str | None,
    typer.Option(
        "--on",
        metavar="TARGET",
        help="Run there: a target of course.toml, modal, or a destination for ssh.",
    ),
]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Go on even if this machine cannot confine the code.")
]
