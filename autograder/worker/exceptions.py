"""An exception from student code, as a finding with the student's line and none of ours."""

import ast
import inspect
import linecache
import re
import textwrap
import traceback
from collections.abc import Callable
from typing import Any

import torch
from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from autograder.protocol import Finding
from autograder.worker.journal import Journal


class CompilerCrash(RuntimeError):
    """A failure of the compiler that it did not turn into a CompilationError."""


def explain(error: BaseException, journal: Journal) -> Finding:
    frames = [
        (file, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (file := journal.relative(frame.f_code.co_filename))
    ]
    place = frames[-1] if frames else ("", 0)
    text = str(error).strip()[:2000]
    if isinstance(error, CompilationError):
        return _compile_error(error, journal, place)
    if isinstance(error, SyntaxError):
        place = (journal.relative(error.filename or ""), error.lineno or 0)
        return Finding("syntax", f"{type(error).__name__}: {error.msg}", *place)
    if isinstance(error, NotImplementedError) and _raised_by_student(error, journal):
        return Finding("not_started", "Not started.", *place)
    if isinstance(error, ModuleNotFoundError):
        message = f"The course's environment has no module {error.name}, and nor do your files."
        return Finding("import", message, *place)
    if isinstance(error, ImportError):
        return Finding("import", f"ImportError: {text.partition(' (/')[0]}", *place)
    if isinstance(error, SystemExit):
        return Finding("exit", f"Your code ended the program, with exit({error.code!r}).", *place)
    if isinstance(error, OutOfResources):
        need = f"{error.required:,} where the card has {error.limit:,}"
        return Finding("resources", f"The kernel needs too much {error.name}: {need}.", *place)
    if isinstance(error, CompilerCrash):
        return Finding("compile", f"Triton's compiler fails on this kernel: {text}", *place)
    if isinstance(error, torch.OutOfMemoryError) or re.search(r"CUDA.*: out of memory", text):
        return Finding("too_large", "The GPU has too little free memory for this case.")
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return Finding("memory", "Your code asked for more memory than a task may use.", *place)
    if cause := re.search(
        r"(?:CUDA error|\[CUDA\]): (.*(illegal|misaligned|assert|launch fail).*)", text
    ):
        return Finding("illegal_access", f"The GPU stopped your kernel: {cause[1]}.")
    return Finding("exception", f"{type(error).__name__}: {text}".removesuffix(": "), *place)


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


class StubKernel(NotImplementedError):
    """The launched kernel still holds the stub's `raise NotImplementedError`."""


def _raised_by_student(error: BaseException, journal: Journal) -> bool:
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    filename = frame.f_code.co_filename
    stated = bool(journal.relative(filename)) and "raise" in linecache.getline(filename, line)
    return stated or isinstance(error, StubKernel)


def _compile_error(error: BaseException, journal: Journal, place: tuple[str, int]) -> Finding:
    """The compiler nests an error for each inlined function, and quotes its source."""
    reason = ""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, CompilationError):
            reason = cause.error_message or reason
            place = _find_line(cause, journal) or place
        else:
            reason = f"{type(cause).__name__}: {cause}"
        cause = cause.__cause__
    message = f"Triton's compiler refuses this kernel: {str(reason).strip()[:1000]}"
    return Finding("compile", message, *place)


def _find_line(error: CompilationError, journal: Journal) -> tuple[str, int] | None:
    quoted = [line.strip() for line in (error.src or "").strip().split("\n")]
    for filename in list(linecache.cache):
        if file := journal.relative(filename):
            lines = [line.strip() for line in linecache.getlines(filename)]
            for start in range(len(lines)):
                if lines[start : start + len(quoted)] == quoted:
                    return file, start + getattr(error.node, "lineno", 1)
    return None
