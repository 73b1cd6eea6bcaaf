"""`%load_ext autograder`: every later cell of the notebook runs on the emulator.

A cell that starts with `%%show` also draws what its launches touch.
"""

import ast
import contextlib
import html
import os
from dataclasses import dataclass
from typing import Any

from autograder.emulator import language
from autograder.emulator.cards import A100
from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault
from autograder.standalone.drawing import drawing
from autograder.standalone.emulation import AnyFileJournal, Emulation, say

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
    shell.emulator_session = session = Emulation(A100, _CellJournal(os.getcwd(), shell=shell))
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

    def show(line: str, cell: str) -> Any:
        """Run this cell, and draw what each program of its launches touches."""
        with drawing(session, "This cell", display_page):
            return _execute(shell, f"\n{cell}")  # the first line was %%show

    shell.register_magic_function(show, "cell")
    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
    print(f"Triton kernels now run on an emulated {A100.name}, with every access checked.")


def _execute(shell: Any, cell: str) -> Any:
    """The value of the last expression. `shell.run_cell` would keep an error from the caller."""
    source = "\n" * (len(cell) - len(cell.lstrip("\n"))) + shell.transform_cell(cell)
    number = len(shell.history_manager.input_hist_raw) - 1
    name = shell.compile.cache(source, number)  # Triton reads a kernel's source there
    tree = ast.parse(source, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), shell.user_ns)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), name, "eval"), shell.user_ns)
    return None


def display_page(page: str) -> None:
    from IPython.display import display

    frame = (
        '<iframe sandbox="allow-scripts" title="What each program touches" '
        f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
    )
    display({"text/html": frame, "text/plain": "A page that needs a browser."}, raw=True)
