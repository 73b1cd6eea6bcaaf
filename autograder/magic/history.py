"""The cells that a kernel has run, as a notebook. Colab cannot read its own .ipynb."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from autograder.notebook import magics, names
from autograder.notebook.cells import SKIP
from autograder.notebook.released import KEY


@dataclass(frozen=True, eq=False)
class _Run:
    code: str
    count: int  # the n of In[n]
    id: str | None  # not every front end sends one
    functions: frozenset[str]
    signatures: frozenset[str]
    binds: frozenset[str]
    reads: frozenset[str]
    broken: bool

    def replaces(self, old: "_Run") -> bool:
        """Whether this is the same cell, run again."""
        if self.code == old.code or (self.id and old.id):
            return self.code == old.code or self.id == old.id
        if old.broken:
            return not old.functions or bool(old.functions & self.functions)
        if self.broken:
            return bool(old.functions) and old.functions <= self.functions
        return bool(old.signatures) and old.signatures <= self.signatures


class History:
    """Each cell as it was last run, in the order in which the cells were first run."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def add(self, code: str, count: int, cell_id: str | None = None) -> None:
        lines = [line for line in code.strip().split("\n") if line.strip()]
        if all(line.startswith(("#", "%autograder")) for line in lines) or lines[0].strip() == SKIP:
            self._runs = [run for run in self._runs if not cell_id or run.id != cell_id]
            return
        new = _read(code, count, cell_id)
        place = next((i for i, old in enumerate(self._runs) if new.replaces(old)), len(self._runs))
        runs = [old for old in self._runs if not new.replaces(old)]
        # In the kernel, this run wins over another copy of its functions, which may be deleted.
        copies = [i + 1 for i, old in enumerate(runs) if old.signatures & new.signatures]
        runs.insert(max([place, *copies]), new)
        self._runs = runs

    def notebook(self) -> bytes:
        cells = [
            {"cell_type": "code", "id": f"run-{number}", "execution_count": run.count}
            | {"metadata": {}, "outputs": [], "source": run.code}
            for number, run in enumerate(_in_working_order(self._runs))
        ]
        metadata = {KEY: {"cite": "execution_count"}}
        notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
        return json.dumps(notebook, indent=1).encode()


def _read(code: str, count: int, cell_id: str | None) -> _Run:
    parsed = magics.parse_cell(code)
    functions = frozenset(re.findall(r"(?m)^(?:def|class)\s+(\w+)", code))
    signatures = (
        f"{node.name}({[arg.arg for arg in node.args.args]})"
        if isinstance(node, ast.FunctionDef)
        else node.name
        for node in parsed.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    )
    binds = _union(names.targets(node) | names.imported(node) for node in parsed.body)
    reads = _union(map(names.reads, parsed.body)) - binds
    broken = parsed.error is not None
    return _Run(code, count, cell_id, functions, frozenset(signatures), binds, reads, broken)


def _union(sets: Iterable[set[str]]) -> frozenset[str]:
    return frozenset().union(*sets)


def _in_working_order(runs: list[_Run]) -> list[_Run]:
    """A cell that was added later, such as one of imports, goes before the first that needs it."""
    ordered: list[_Run] = []
    seen: set[_Run] = set()

    def place(run: _Run) -> None:
        seen.add(run)
        for name in sorted(run.reads):
            first = next((other for other in runs if name in other.binds), run)
            if first not in seen and name not in first.functions:  # a call can wait
                place(first)
        ordered.append(run)

    for run in runs:
        if run not in seen:
            place(run)
    return ordered
