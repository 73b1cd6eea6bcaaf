"""Run a script as `python` would, on the emulator."""

import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault
from autograder.standalone.emulation import Emulation, say
from autograder.text import counted


def run_script(session: Emulation, script: Path, arguments: Sequence[str]) -> int:
    """The exit status: 1 for a fault, 3 if only a GPU can run a kernel, or the script's own."""
    journal, script, status = session.journal, script.absolute(), 0
    sys.argv = [str(script), *arguments]
    sys.path[0] = str(script.resolve().parent)
    try:
        with session.emulator.running():
            runpy.run_path(str(script), run_name="__main__")
    except Fault:
        pass  # the journal has it, as it would if the script had caught it
    except SystemExit as error:
        if not isinstance(error.code, int | None):
            say(str(error.code))
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
    except Exception as error:
        status = 1
        _report_error(session, error)
    sys.stdout.flush()
    for finding in journal.faults.values():
        say(journal.describe(finding))
    if journal.faults:
        return 3 if set(journal.faults) == {"unsupported"} else 1
    if not status:
        say(f"No fault in {counted(session.progress.launches, 'launch')}.")
    return status


def _report_error(session: Emulation, error: Exception) -> None:
    """A refused kernel is a fault. Anything else gets its traceback, of the user's lines alone."""
    journal = session.journal
    finding = explain(error, journal)
    if finding.kind not in ("exception", "syntax"):
        journal.fail(finding)
        return
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if journal.relative(frame.filename)]
    sys.stdout.flush()
    say("".join(report.format()).rstrip())
