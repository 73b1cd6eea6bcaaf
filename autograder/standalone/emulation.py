"""The emulator in the user's own process, with every check on."""

import contextlib
import linecache
import math
import os
import sys
import sysconfig
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy
import torch
import triton

from autograder.emulator import hooks, selfcheck
from autograder.emulator.cards import Card
from autograder.emulator.findings import MOST_CONFIGURATIONS, Finding
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator
from autograder.errors import GraderError
from autograder.files import PACKAGE
from autograder.text import printable

_QUIET_SECONDS = 3.0  # between two reports of progress
_OURS = tuple(f"{Path(m.__file__ or '').parent}/" for m in (torch, triton, numpy))
_OURS += (f"{PACKAGE}/", "<frozen", "<string>")


class KernelFault(Fault):
    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback through the emulator."""
        return str(self).split("\n")


@dataclass
class AnyFileJournal(Journal):
    """The user's code is any that is not Python's, torch's, Triton's or ours."""

    _names: dict[str, str] = field(default_factory=dict)

    def relative(self, filename: str) -> str:
        if filename not in self._names:
            standard = filename.startswith(sysconfig.get_path("stdlib"))
            foreign = filename.startswith(_OURS) or (standard and "-packages/" not in filename)
            self._names[filename] = "" if foreign else filename
        return self._names[filename]

    def stop_at(self, finding: Finding) -> Fault:
        self.fail(finding)
        return KernelFault(self.describe(finding))

    def describe(self, finding: Finding) -> str:
        """The place, the text of its line, and what happened there."""
        source = linecache.getline(finding.file, finding.line).strip()
        place = f"{self.label(finding.file)}:{finding.line}   {source}\n" if finding.file else ""
        return printable(place + finding.message)

    def label(self, filename: str) -> str:
        return filename.removeprefix(f"{self.root}/")


class Progress(hooks.Observer):
    """Says how far a long run has come."""

    trial_runs = MOST_CONFIGURATIONS

    def __init__(self) -> None:
        self.launches = 0
        self._kernel, self._programs, self._finished = "", 0, 0
        self._last_report = time.monotonic()

    @contextlib.contextmanager
    def launching(self, call: hooks.KernelCall) -> Iterator[None]:
        self.launches += 1
        self._kernel, self._programs = call.function.__name__, math.prod(call.grid)
        self._finished = 0
        yield

    def restart(self) -> None:
        self.launches, self._last_report = 0, time.monotonic()

    def program_finished(self, accesses: int) -> None:
        self._finished += 1
        if time.monotonic() > self._last_report + _QUIET_SECONDS:
            self._last_report = time.monotonic()
            done = f"{self._finished:,} of {self._programs:,} programs"
            say(f"Emulating launch {self.launches:,}, {self._kernel}: {done}")


class Emulation:
    def __init__(self, card: Card, journal: AnyFileJournal | None = None) -> None:
        """Takes torch.cuda and Triton over for the rest of this process."""
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a real card stays untouched
        os.environ["TORCHDYNAMO_DISABLE"] = "1"  # torch.compile runs the function as it is
        self.journal = journal or AnyFileJournal(os.getcwd())
        self.progress = Progress()
        self.emulator = Emulator(self.journal, card, observer=self.progress)
        self.emulator.install()
        if problem := selfcheck.problem_with(self.emulator, self.journal):
            raise GraderError(
                f"The emulator does not work with torch {torch.__version__} and Triton "
                f"{triton.__version__}. {problem}"
            )
        self.restart()

    def restart(self) -> None:
        self.journal.clear()
        self.progress.restart()


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
