"""Which statements of a notebook are run for one task.

A notebook holds every task's demos, tests and plots. They are left out, since one task's faulty
demo could otherwise hang another task's worker, or lose it the GPU.
"""

import ast
import importlib.util
import linecache
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from autograder.notebook import cells, names
from autograder.notebook.as_python import Script, read_cells, read_export
from autograder.text import decode
from autograder.worker.needs import Needs

_SETTING = re.compile(
    r"(torch|triton)\.[\w.]*set_(default_\w+|allocator)|sys\.path\.\w+"
    r"|os\.environ\.(update|setdefault|pop)"
)
_DYNAMIC = {"globals", "eval", "exec"}  # with these, any statement may be needed
_WORK = ast.Call | ast.For | ast.While | ast.With


def read_script(filename: str) -> Script | None:
    """None unless it is a notebook or an export. Triton is shown the Python, in its place."""
    content = Path(filename).read_bytes()
    text = decode(content)
    if cells.is_notebook(filename) and not cells.MARKER.match(text):
        text = cells.read_notebook(filename, content)[filename]  # `make debug` has the real file
    script = read_cells(text) if cells.is_notebook(filename) else read_export(text)
    if script:
        lines = [f"{line}\n" for line in script.text.split("\n")]
        linecache.cache[filename] = (len(script.text), None, lines, filename)
    return script


class NoShell:
    """Stands in for `get_ipython()`, so that a magic inside a function or a block does nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


class Selection:
    def __init__(self, body: list[ast.stmt], wanted: set[str], others: Collection[str]) -> None:
        self._settings = [statement for statement in body if _is_setting(statement)]
        self.needs = Needs(body, wanted.union(*map(names.reads, self._settings)))
        self._other_tasks = Needs(body, set(others))

    def choose(
        self, statement: ast.stmt, values: Mapping[str, Any]
    ) -> Literal["run", "skip", "skip in silence"]:
        needed = self.needs.names
        if _is_magic(statement):
            return "skip in silence" if "'autograder'" in ast.unparse(statement) else "skip"
        if self.needs.includes(statement, values) or statement in self._settings:
            return "run"
        if names.imported(statement) & {"*", *needed} or needed & _DYNAMIC:
            return "run"
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return "skip in silence" if _is_slow_to_import(statement) else "run"
        if self._other_tasks.includes(statement, {}) or names.is_definition(statement):
            return "skip in silence"
        objects = [values[name] for name in names.reads(statement) & needed if name in values]
        if any(_has_state(each) for each in objects):
            return "run"
        does_work = any(isinstance(node, _WORK) for node in ast.walk(statement))
        return "skip" if does_work else "run"


def _is_magic(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and ast.unparse(call.func).startswith("get_ipython().")


def _is_setting(statement: ast.stmt) -> bool:
    calls = (node for node in names.in_scope(statement) if isinstance(node, ast.Call))
    found = any(_SETTING.fullmatch(ast.unparse(call.func)) for call in calls)
    return found and isinstance(statement, ast.Expr | ast.If)


def _is_slow_to_import(statement: ast.Import | ast.ImportFrom) -> bool:
    """Such as matplotlib. A module that is missing is tried, so that it gets its warning."""
    module = getattr(statement, "module", None) or statement.names[0].name
    package = module.partition(".")[0]
    known = package in sys.modules or package in sys.stdlib_module_names
    return not known and importlib.util.find_spec(package) is not None


def _has_state(value: object) -> bool:
    """A set, or an object of the student's own class, which a statement may be filling in."""
    own_class = type(value).__module__.partition(".")[0] in ("submission", "types", "collections")
    return isinstance(value, set) or (own_class and not isinstance(value, ModuleType))
