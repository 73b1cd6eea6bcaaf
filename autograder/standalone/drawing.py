"""Draw the launches of a script or of a notebook's cell."""

import contextlib
from collections.abc import Callable, Iterator

from autograder.emulator.trace import Trace
from autograder.show.page import Page, read_file, render
from autograder.standalone.emulation import Emulation
from autograder.text import counted


@contextlib.contextmanager
def drawing(session: Emulation, title: str, publish: Callable[[str], None]) -> Iterator[None]:
    """Trace the block, and publish its page however the block ends."""
    journal = session.journal
    session.emulator.trace = trace = Trace(journal)
    try:
        yield
    finally:
        session.emulator.trace, recording = None, trace.recording()
        if journal.faults:
            message = "\n".join(map(journal.describe, journal.faults.values()))
            page = Page(title, "failed", message, recording)
        elif recording.total:
            message = f"No fault in {counted(recording.total, 'launch')}."
            page = Page(title, "passed", message, recording)
        else:
            page = Page(title, "pending", "No kernel was launched.")
        publish(render(page, read_file, journal.label))
