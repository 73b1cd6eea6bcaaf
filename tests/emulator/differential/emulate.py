"""Run cases on the emulator."""

import contextlib
import gc
import io
import multiprocessing
import signal
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from autograder.emulator.cards import CARDS
from autograder.emulator.compiler import Kernel
from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator

CPU_SECONDS = 20  # for one case, so that an endless loop fails and does not hang


def emulate(cases):
    """For each case's name, its results or the finding that stopped it."""
    outcomes = {}
    for card in CARDS.values():
        if chosen := [case for case in cases if case.arch == card.arch]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
                outcomes |= fork.submit(_run_all, chosen, card).result()
    return outcomes


def _run_all(cases, card):
    gc.freeze()  # or each collection would copy the parent's pages
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, _give_up)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        journal = Journal(folder)
        emulator = Emulator(journal, card)
        emulator.install()
        Kernel._compile = lambda *_: None  # half the time, and the fixture says what compiles
        with emulator.running():
            return {case.name: _run(case, Path(folder), journal) for case in cases}


def _run(case, folder, journal):
    journal.clear()
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        results = case.run(case.load(folder))
    except Fault:
        pass
    except Exception as error:
        journal.fail(explain(error, journal))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return next(iter(journal.faults.values())) if journal.faults else results


def _give_up(*_):
    raise MemoryError("the case never ends")  # the emulator passes only this kind on as it is
