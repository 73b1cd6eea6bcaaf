"""What a notebook offers for a task, found by reading and never by running."""

import ast
import functools
from collections.abc import Sequence
from typing import Any

from autograder.course.settings import Task
from autograder.notebook import names
from autograder.notebook.as_python import Script, read_cells, read_export
from autograder.notebook.cells import is_notebook
from autograder.notebook.definitions import code_of, is_stub


def other_entries(tasks: Sequence[Task], function: str) -> tuple[str, ...]:
    accepted = (name for t in tasks if t.entry for name in (t.function, *t.aliases))
    return tuple(dict.fromkeys(name for name in accepted if name != function))


def offered(task: Task, tasks: Sequence[Task], text: str) -> str | None:
    """The name under which this notebook has the task's entry point; a worked one if it can."""
    script = read_cells(text)
    taken = {other.function for other in tasks if other.entry and other.file != task.file}
    # An alias that is another task's main name counts only if there is one for each of them.
    found = [
        name
        for name in (task.function, *task.aliases)
        if script.bound.count(name) > (name != task.function and name in taken)
    ]
    own = [name for name in found if name == task.function or name not in taken] or found
    worked = (name for name in own if work(script, name, other_entries(tasks, name)))
    return next(worked, own[0] if own else None)


def script_of(path: str, text: str) -> Script:
    """An ordinary file is read as a notebook of one cell, to be compared with one."""
    return (None if is_notebook(path) else read_export(text)) or read_cells(text)


@functools.lru_cache(maxsize=8)
def work(script: Script, function: str, others: tuple[str, ...]) -> str:
    """The function's code, whatever its layout and comments. Empty if any of it is a stub."""
    code = code_of(script, function, others)
    if any(is_stub(node) and _must_be_written(node, function) for node in code):
        return ""
    if not code:  # it is in a cell that does not parse, or is imported
        return f"{function}?"
    try:
        return "\n".join(sorted(map(ast.dump, code)))
    except RecursionError:
        return script.text


def _must_be_written(node: Any, function: str) -> bool:
    """Not a plain helper, which may well do nothing."""
    raises = "NotImplementedError" in names.reads(node)
    return raises or node.name == function or bool(node.decorator_list)
