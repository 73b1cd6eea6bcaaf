"""Recognise work that is not started: an empty body, or the stub's `raise NotImplementedError`."""

import ast
import functools
import inspect
import linecache
import textwrap
import traceback
from collections.abc import Callable
from typing import Any

from autograder.emulator.journal import Journal


class StubKernel(NotImplementedError):
    """The launched kernel still holds the stub's `raise NotImplementedError`."""


def refuse_stub(kernel: Any) -> None:
    """Call this before compiling, or the compiler's own complaint would hide the cause."""
    if _is_stub(kernel.fn):
        raise StubKernel(kernel.__name__)


def is_stub_error(error: BaseException, journal: Journal) -> bool:
    if not isinstance(error, NotImplementedError):
        return False
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    filename = frame.f_code.co_filename
    stated = bool(journal.relative(filename)) and "raise" in linecache.getline(filename, line)
    return stated or isinstance(error, StubKernel)


@functools.cache
def is_empty(function: Callable[..., Any]) -> bool:
    return body_of(function) == []


@functools.cache
def _is_stub(function: Callable[..., Any]) -> bool:
    return any(
        isinstance(statement, ast.Raise) and "NotImplementedError" in ast.unparse(statement)
        for statement in body_of(function) or ()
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
