import multiprocessing
from pathlib import Path

import pytest

from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator


@pytest.fixture
def emulate():
    """Call a function on the emulator, in a fork. Returns its result and the journal."""

    def child(pipe, function, root, options):
        journal, result = Journal(str(root)), None
        emulator = Emulator(journal, **options)
        emulator.install()
        try:
            with emulator.running():
                result = function()
        except Fault:
            pass
        except Exception as error:
            journal.fail(explain(error, journal))
        pipe.send((result, journal))

    def run(function, root=Path(__file__).parent, **options):
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=child, args=(theirs, function, root, options)
        )
        process.start()
        theirs.close()
        try:
            return ours.recv()
        finally:
            process.join()

    return run
