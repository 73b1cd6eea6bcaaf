"""stubs: write the students' files from the reference solutions."""

from typing import Annotated

import typer

from autograder.cli import options as opt
from autograder.course.layout import load_course
from autograder.course.stubs import generate
from autograder.files import write_atomically
from autograder.text import decode


def stubs(
    check: Annotated[bool, typer.Option("--check", help="Only list what is out of date.")] = False,
    course: opt.CourseDir = None,
) -> None:
    """Write the stubs in assignments/ from the reference solutions.

    Example: autograder stubs --check
    """
    found = load_course(course)
    wanted = [pair for assignment in found.assignments() for pair in generate(assignment)]
    stale = [(p, text) for p, text in wanted if not p.is_file() or decode(p.read_bytes()) != text]
    for path, text in stale:
        if not check:
            write_atomically(path, text)
        print(f"{'Out of date:' if check else 'Wrote'} {path.relative_to(found.root)}")
    if check and stale:
        print("Run `autograder stubs` to write them again.")
        raise typer.Exit(1)


COMMANDS = (stubs,)
