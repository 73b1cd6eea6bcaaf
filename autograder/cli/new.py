"""new: start an assignment, or a course."""

import sysconfig
from pathlib import Path
from typing import Annotated

import typer

from autograder.course import scaffold
from autograder.course.layout import first_word
from autograder.errors import UsageError
from autograder.files import PACKAGE
from autograder.release.repository import MANIFEST

_IN_A_NEW_REPOSITORY = (".*", "README*", "LICENSE*", "requirements.txt", "*.whl")


def new(
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="Its first word is what commands call it.")
    ],
    course: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The course; by default the enclosing one, or a new one."),
    ] = None,
) -> None:
    """Write a small assignment that works as it stands. In an empty folder, start a course too.

    It overwrites nothing.

    Example: autograder new hw6_stencils
    """
    root = course.resolve() if course else _default_root()
    if any(map(root.is_relative_to, (PACKAGE, Path(sysconfig.get_path("purelib")).resolve()))):
        raise UsageError(f"{root} is part of an installed package. Use a folder of your own.")
    if (root / MANIFEST).exists():
        raise UsageError(f"{root} is the students' repository. Name your own with --course.")
    written, name = scaffold.write_assignment(root, folder), first_word(Path(folder))
    print("\n  ".join((f"Wrote in {root}:", *written)))
    if "course.toml" in written:
        pin = scaffold.grader_requirement()
        if "requirements.txt" not in written:
            print(f"Note: requirements.txt stays as it is. See that it pins the grader:\n  {pin}")
        elif "file:" in pin:
            print("Note: requirements.txt has the grader's path on this machine. Staff need a URL.")
        print("This is a new course. Keep it private, and make its seed with `autograder init`.")
    print(f"Edit the solution and the tests, then run: autograder stubs && autograder audit {name}")


def _default_root() -> Path:
    """Unlike other commands, never the course that came with the grader."""
    here = Path.cwd()
    for path in (here, *here.parents):
        if (path / "course.toml").is_file():
            return path
    for path in sorted(here.iterdir()):
        if not any(map(path.match, _IN_A_NEW_REPOSITORY)) and not (path / "pyvenv.cfg").is_file():
            raise UsageError(
                f"{here} is neither in a course nor empty: it has {path.name}. "
                "To start a course here anyway, add `--course .`"
            )
    return here


COMMANDS = (new,)
