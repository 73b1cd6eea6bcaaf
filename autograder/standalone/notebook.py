"""`%load_ext autograder`: every later cell of the notebook runs on the emulator."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

from autograder.emulator import language
from autograder.emulator.cards import A100
from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault
from autograder.standalone.session import AnyFileJournal, Session, say

_running = contextlib.ExitStack()  # never closed: torch.cuda cannot be given back


@dataclass
class _CellJournal(AnyFileJournal):
    shell: Any = None

    def label(self, filename: str) -> str:
        cell = self.shell.compile.format_code_name(filename)
        return " ".join(cell) if cell else super().label(filename)


def load(shell: Any) -> None:
    if hasattr(shell, "emulator_session"):  # %reload_ext
        return
    shell.emulator_session = session = Session(A100, _CellJournal(os.getcwd(), shell=shell))
    _running.enter_context(session.emulator.running())

    def before_cell(info: Any) -> None:
        session.restart()
        language.forget_kernels()  # a cell may have redefined a function that one of them calls

    def after_cell(result: Any) -> None:
        journal, error = session.journal, result and result.error_in_exec
        if isinstance(error, Fault):
            return
        if error and (finding := explain(error, journal)).kind in ("compile", "resources"):
            journal.fail(finding)
        for finding in journal.faults.values():  # also one that the cell caught
            say(journal.describe(finding))

    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
    print(f"Triton kernels now run on an emulated {A100.name}, with every access checked.")
