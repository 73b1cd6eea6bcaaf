"""The `autograder` command. Each module beside this one holds the commands for one job."""

import sys
import traceback

import typer

from autograder.cli import (
    audit,
    bench,
    classroom,
    doctor,
    grade,
    gradescope,
    release,
    run,
    show,
    stubs,
    submit,
)
from autograder.errors import GraderError, UsageError
from autograder.text import printable

app = typer.Typer(
    help="Test, grade and publish a course in GPU kernel programming with Triton.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(context_settings=run.SETTINGS)(run.run)
for module in (grade, show, bench, submit, release, classroom, gradescope, audit, stubs, doctor):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]  # for a non-UTF-8 locale
    try:
        app(prog_name="autograder")
    except (UsageError, GraderError) as error:
        print(f"autograder: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 3)
    except Exception:
        traceback.print_exc()
        print("autograder: the grader failed, and no grade was changed.", file=sys.stderr)
        sys.exit(3)
