"""The `autograder` command. Each module beside this one holds the commands for one job."""

import contextlib
import os
import sys
import traceback

import typer

from autograder.cli import (
    audit,
    bench,
    classroom,
    doctor,
    far_side,
    grade,
    gradescope,
    new,
    release,
    run,
    show,
    stubs,
    submit,
)
from autograder.errors import GraderError, UsageError, is_machine_fault, machine_fault
from autograder.text import printable

app = typer.Typer(
    help="Test, grade and publish a course in GPU kernel programming with Triton.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_FOR_STAFF = (new, release, classroom, gradescope, audit, stubs)
for module in (run, grade, show, bench, submit, *_FOR_STAFF, doctor):
    for command in module.COMMANDS:
        summary = (command.__doc__ or "").partition("\n")[0]  # whole, where Typer would cut it
        settings = run.SETTINGS if module is run else None
        app.command(short_help=summary, context_settings=settings)(command)
for private in far_side.COMMANDS:
    app.command(hidden=True)(private)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]  # for a non-UTF-8 locale
    try:
        try:
            app(prog_name="autograder")
        finally:
            with contextlib.suppress(BrokenPipeError, ValueError):  # nobody reads it any more
                sys.stdout.flush()  # now, as a full disk at exit would go unexplained
    except Exception as error:
        message, status = _explained(error)
        for stream, text in ((sys.stdout, ""), (sys.stderr, f"{message}\n")):
            try:
                print(text, end="", file=stream, flush=True)
            except OSError:  # Python would try again at exit, and change the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(status)


def _explained(error: Exception) -> tuple[str, int]:
    """What to print, and the exit status. A full disk is never bad usage, whoever met it."""
    cause = error.__cause__ if isinstance(error, UsageError) else error
    if isinstance(cause, OSError) and is_machine_fault(cause):
        error = machine_fault(cause)
    if isinstance(error, UsageError | GraderError):
        return f"autograder: {printable(str(error))}", 2 if isinstance(error, UsageError) else 3
    return f"{traceback.format_exc()}autograder: the grader failed, and no grade was changed.", 3
