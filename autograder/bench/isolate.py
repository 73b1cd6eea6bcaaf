"""Run GPU work in a child process, and carry on after a step that kills it.

An illegal access ruins a process's CUDA context for good, and a compile can take minutes. So the
work is cut into named steps. After such a step a new child runs the work again from the top, and
the steps that are already known return at once. The parent must never touch CUDA.
"""

import contextlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from autograder.bench.results import Reason, Untimed
from autograder.errors import GraderError
from autograder.sandbox.orphans import end_with_parent

T = TypeVar("T")

STEP_SECONDS = 120.0


class ProcessUnusable(BaseException):
    """Ends a step after which this process cannot go on, such as an illegal access."""

    def __init__(self, failed: Untimed) -> None:
        self.failed = failed


class Steps:
    def __init__(self, known: dict[str, Any], pipe: Connection) -> None:
        self._known = known
        self._pipe = pipe

    def run(self, name: str, step: Callable[[], T], seconds: float | None = None) -> T | Untimed:
        """Steps may nest. The name is shown as progress, and must be unique."""
        if name not in self._known:
            self._pipe.send(("begin", (name, seconds or STEP_SECONDS)))
            self._known[name] = step()
            self._pipe.send(("end", self._known[name]))
        return self._known[name]


def isolated(work: Callable[[Steps], T], progress: Callable[[str], None]) -> T:
    known: dict[str, Any] = {}
    while True:
        reader, writer = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(
            target=_serve, args=(work, known, writer)
        )
        child.start()
        writer.close()
        try:
            if results := _follow(reader, known, progress):
                return results[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid or 0, signal.SIGKILL)  # with any compiler that it started
            child.kill()
            child.join()
            reader.close()


def _serve(work: Callable[[Steps], Any], known: dict[str, Any], pipe: Connection) -> None:
    os.setsid()
    end_with_parent()
    try:
        pipe.send(("result", work(Steps(known, pipe))))
    except ProcessUnusable as ruined:
        pipe.send(("ruined", ruined.failed))
    except Exception:
        pipe.send(("error", traceback.format_exc()))


def _follow(pipe: Connection, known: dict[str, Any], progress: Callable[[str], None]) -> list[Any]:
    """The work's result in a list, or an empty one if a step has ended the child."""
    running: list[tuple[str, float]] = []
    value: Any
    while True:
        seconds = running[-1][1] if running else STEP_SECONDS
        try:
            late = "ruined", Untimed(Reason.TIMED_OUT, f"It was stopped after {seconds:g} s.")
            kind, value = pipe.recv() if pipe.poll(seconds) else late
        except EOFError:
            kind, value = "ruined", Untimed(Reason.CRASHED, "It ended the Python process.")
        if kind == "result":
            return [value]
        if kind == "begin":
            running.append(value)
            progress(value[0])
        elif kind == "error" or not running:
            raise GraderError(f"The benchmark failed. {getattr(value, 'detail', value)}")
        else:
            known[running.pop()[0]] = value
            if kind == "ruined":
                return []
