"""run: any GPU script, on the emulator."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.show import page_path
from autograder.emulator.cards import A100, CARDS
from autograder.errors import UsageError
from autograder.files import write_atomically

CardName = enum.Enum("CardName", {name: name for name in CARDS}, type=str)  # type: ignore[misc]
# What follows the script's name is the script's own.
SETTINGS = {"allow_interspersed_args": False}


def run(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A Python file, as it is.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[ARGS]...", help="Passed to the script.")
    ] = None,
    card: Annotated[
        CardName, typer.Option(case_sensitive=False, help="The card to stand in for.")
    ] = CardName[A100.name],
    show: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Draw what each program touches, as HTML.")
    ] = None,
) -> None:
    """Run a script that was written for a GPU, and check every launch. It needs no course.

    Exits with 1 at a fault: an access out of bounds, a race, a read of uninitialised memory, or a
    kernel that does not compile for the card, or fit it.

    Example: autograder run --card H100 my_kernel.py --size 1000
    """
    if not script.is_file():
        raise UsageError(f"There is no file {script}.")
    if script.suffix == ".ipynb":
        raise UsageError("In a notebook, put `%load_ext autograder` in the first cell instead.")
    if sys.platform != "linux":
        raise UsageError("Triton runs on Linux only. Use the dev container: docs/setup.md.")
    page = page_path(show) if show else None
    from autograder.standalone.drawing import drawing
    from autograder.standalone.emulation import Emulation, say
    from autograder.standalone.run_script import run_script

    session = Emulation(CARDS[card.value])
    if page is None:
        raise typer.Exit(run_script(session, script, arguments or ()))
    with drawing(session, script.name, lambda html: write_atomically(page, html)):
        status = run_script(session, script, arguments or ())
    say(f"Open {page} in a browser.")
    raise typer.Exit(status)


COMMANDS = (run,)
