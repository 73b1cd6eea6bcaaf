"""Recognise work that is not started: an empty body, or the stub's `raise NotImplementedError`."""

import ast
import functools
import inspect
import linecache
import textwrap
import traceback
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from autograder.emulator.journal import Journal


class StubKernel(NotImplementedError):
    """The launched kernel still holds the stub's `raise NotImplementedError`."""


def refuse_stub(kernel: Any) -> None:
    """Call this before compiling, or the compiler's own complaint would hide the cause."""
    if _is_stub(kernel.fn):
        raise StubKernel(kernel.__name__)


def is_stub_error(error: BaseException, journal: Journal) -> bool:
    """Whether every call ends in this `raise`. In one branch of real work, it is a failure."""
    if isinstance(error, StubKernel) or not isinstance(error, NotImplementedError):
        return isinstance(error, StubKernel)
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = frames[-1]
    if "raise" not in linecache.getline(frame.f_code.co_filename, line):
        return False
    own = [pair for pair in frames if journal.relative(pair[0].f_code.co_filename)]
    return frames[-1] in own and all(_is_always_run(frame.f_code, line) for frame, line in own)


def _is_always_run(code: CodeType, line: int) -> bool:
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    functions = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name and _holds(node, line)
    ]
    body = functions[-1].body if functions else tree.body
    return any(_holds(part, line) for part in _unconditional(body))


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def _unconditional(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The simple statements that no branch can skip."""
    for statement in body:
        if isinstance(statement, ast.With):
            yield from _unconditional(statement.body)
        elif not hasattr(statement, "body") and not isinstance(statement, ast.Match):
            yield statement
        returns = any(isinstance(node, ast.Return) for node in ast.walk(statement))
        if returns and not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return


@functools.cache
def is_empty(function: Callable[..., Any]) -> bool:
    return body_of(function) == []


@functools.cache
def _is_stub(function: Callable[..., Any]) -> bool:
    return any(
        isinstance(statement, ast.Raise) and "NotImplementedError" in ast.unparse(statement)
        for statement in _unconditional(body_of(function) or [])
    )


def body_of(function: Callable[..., Any]) -> list[ast.stmt] | None:
    """The function's statements that do something, or None if its source is unknown."""
    try:
        node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    if not isinstance(node, ast.FunctionDef):
        return None
    return [
        statement
        for statement in node.body
        if not isinstance(statement, ast.Pass)
        and not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        and ast.unparse(statement) not in ("return", "return None")
    ]
