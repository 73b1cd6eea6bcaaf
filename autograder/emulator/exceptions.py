"""Turn an exception into a finding that names the user's line, and none of ours."""

import linecache
import os
import re
import traceback

from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.emulator.refusals import in_plain_words


class CompilerCrash(RuntimeError):
    """A failure of the compiler that it did not turn into a CompilationError."""

    def __init__(self, cause: Exception, log: str) -> None:
        super().__init__(cause)
        self.log = log  # what it printed, which may name the line


def explain(error: BaseException, journal: Journal) -> Finding:
    place = last_line(error, journal)
    text = str(error).strip()[:2000]
    if isinstance(error, CompilationError):
        return _compile_error(error, journal, place)
    if isinstance(error, SyntaxError):
        place = (journal.relative(error.filename or ""), error.lineno or 0)
        return Finding("syntax", f"{type(error).__name__}: {error.msg}", *place)
    if isinstance(error, OutOfResources):
        need = f"{error.required:,} where the card has {error.limit:,}"
        return Finding("resources", f"The kernel needs too much {error.name}: {need}.", *place)
    if isinstance(error, CompilerCrash):
        if found := re.search(
            r"(?m)^(?:loc\(\")?([^\n\"]+)\"?:(\d+):\d+\)?: error: (.*)", error.log
        ):
            file = journal.relative(found[1])
            return _refusal(found[3], journal, (file, int(found[2])) if file else place)
        return Finding("compile", f"Triton's compiler fails on this kernel: {text}", *place)
    return Finding("exception", f"{type(error).__name__}: {text}".removesuffix(": "), *place)


def last_line(error: BaseException, journal: Journal) -> tuple[str, int]:
    """The innermost line of the user's code in the traceback."""
    places = [
        (file, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (file := journal.relative(frame.f_code.co_filename))
    ]
    return places[-1] if places else ("", 0)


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
    return _refusal(str(reason), journal, place)


def _refusal(reason: str, journal: Journal, place: tuple[str, int]) -> Finding:
    filename = os.path.join(journal.root, place[0])
    lines = linecache.getlines(filename)[place[1] - 1 : place[1] + 5] if place[0] else []
    statement = ""
    for line in lines:  # up to where its brackets close
        statement += line.partition("#")[0]
        if statement.count("(") <= statement.count(")"):
            break
    message = f"Triton's compiler refuses this. {in_plain_words(reason, statement)}"
    return Finding("compile", message, *place)


def _find_line(error: CompilationError, journal: Journal) -> tuple[str, int] | None:
    quoted = [line.strip() for line in (error.src or "").strip().split("\n")]
    for filename in reversed(list(linecache.cache)):  # a notebook has old copies of a cell too
        if file := journal.relative(filename):
            lines = [line.strip() for line in linecache.getlines(filename)]
            for start in range(len(lines)):
                if lines[start : start + len(quoted)] == quoted:
                    return file, start + getattr(error.node, "lineno", 1)
    return None
