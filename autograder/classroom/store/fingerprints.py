"""Fingerprints of the code and the tests. A task runs again when one of its own changes."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task
from autograder.emulator.cards import A100
from autograder.errors import GraderError
from autograder.files import fingerprint
from autograder.notebook.cells import is_notebook
from autograder.submission.locate import Absent, locate

_FORMAT = "0.1.0"  # part of every stored fingerprint: changing it makes every task run again
_LATER_RULES = ("writes", "torch_ops", "weights", "outputs", "scalars")  # count only where set


@dataclass(frozen=True)
class Suite:
    tests: dict[str, str]  # a fingerprint for each task
    weights: dict[str, float]  # by check name, for those that can be read without running


def code_fingerprint(assignment: Assignment, task: Task, sources: Mapping[str, str]) -> str:
    """Of the task's file, and of every file that it names, directly or through others."""
    entry = locate(task, assignment.tasks, sources)
    if isinstance(entry, Absent):
        return fingerprint(entry)
    named = {path: PurePosixPath(path).stem for path in sources if not is_notebook(path)}
    reached, waiting = {entry.file}, [entry.file]
    while waiting:
        text = sources[waiting.pop()]
        words = {*re.findall(r"\w+", text), "__init__"}
        anything = words & {"importlib", "__import__", "exec", "runpy"}
        found = {path for path, stem in named.items() if anything or stem in words} - reached
        reached |= found
        waiting += found
    files = sorted((PurePosixPath(path).name, sources[path]) for path in reached)
    return fingerprint(PurePosixPath(entry.file).name, entry.function, files)


def read_suite(course: Course, assignment: Assignment) -> Suite:
    """Comments, layout, weights and other tasks' test functions leave a fingerprint as it is."""
    shared: list[object] = [_FORMAT, course.secret]
    if course.settings.card != A100.name:  # the default is in no stored fingerprint
        shared.append(course.settings.card)
    shared += [(assignment.folder / name).read_bytes() for name in assignment.settings.given]
    own: dict[str, list[object]] = {task.id: [] for task in assignment.tasks}
    timed = {task.id for task in assignment.tasks if task.speed}
    weights = {}
    paths = [*assignment.public_tests.rglob("*"), *assignment.hidden_tests.rglob("*")]
    for path in sorted(path for path in paths if path.is_file()):
        file = f"{path.parent.name}/{path.name}"
        if path.name.startswith(".") or path.name.endswith((".pyc", "~")):
            continue
        if path.suffix != ".py":
            shared.append((file, path.read_bytes()))
            continue
        try:
            module = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError) as error:
            raise GraderError(f"The course's tests cannot be loaded: {path}: {error}") from error
        for node in module.body:
            task_id, weight = _take_marker(node)
            if task_id in own and isinstance(node, ast.FunctionDef):
                weights[f"{file}::{node.name}"] = weight
                # In a timed task, a check with no weight is treated differently when it runs.
                own[task_id].append((file, ast.unparse(node), task_id in timed and not weight))
            else:
                shared.append((file, ast.unparse(node)))
    tests = {}
    for task in assignment.tasks:
        rules = replace(
            replace(task, speed=None, sizes=()),
            title="",
            points=0,
            optional=False,
            extra_credit=False,
            family="",
            rubric=(),
            entry="f()",
            **dict.fromkeys(_LATER_RULES, ()),  # type: ignore[arg-type]
        )
        if task.sizes:
            own[task.id].append(task.sizes)
        own[task.id] += [(key, rule) for key in _LATER_RULES if (rule := getattr(task, key))]
        if not task.requires_hidden:
            own[task.id].append("public tests suffice")
        tests[task.id] = fingerprint(shared, own[task.id], rules, task.entry, task.id in timed)
    return Suite(tests, weights)


def _take_marker(node: ast.stmt) -> tuple[str, float]:
    """A test's task and weight, if both are written out. The weight is removed from `node`."""
    for call in node.decorator_list if isinstance(node, ast.FunctionDef) else ():
        if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "task":
            given = [keyword for keyword in call.keywords if keyword.arg in ("weight", None)]
            try:
                (task_id,) = map(ast.literal_eval, call.args)
                weight = ast.literal_eval(given[0].value) if given else 1
            except ValueError:
                break
            if isinstance(weight, int | float) and 0 <= weight < 1e6:
                call.keywords = [keyword for keyword in call.keywords if keyword not in given]
                return str(task_id), float(weight)
    return "", 0.0
