"""The judge's end of one worker: requests, the task's clock, and what a death means."""

import contextlib
import json
import re
import select
import signal
import socket
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder import schema, wire
from autograder.judge.kinds import KINDS, Failure
from autograder.judge.turns import Turns
from autograder.protocol import Ending, Finding, Reply
from autograder.worker import sandbox as limits

COMPILE_SECONDS = 300.0
_RESULT_BYTES = 1 << 30
_LIMITS = {
    "output": Finding("output", "Your code printed without end, and was stopped."),
    "memory": Finding("memory", f"Your code used over {limits.MEMORY_BYTES >> 30} GiB of memory."),
    "processes": Finding("limit", f"Your code started over {limits.PROCESSES} processes."),
    "files": Finding("limit", f"Your code stored over {limits.SCRATCH_BYTES >> 30} GiB of files."),
}


@dataclass
class Clock:
    """A task's time in one pass. It outlasts a worker, and stands still while that compiles."""

    limit: float
    used: float = 0.0
    compiling: float = 0.0
    last_progress: float | None = None


class Worker:
    def __init__(
        self,
        channel: socket.socket,
        lifeline: socket.socket,
        folder: tempfile.TemporaryDirectory[str],
    ) -> None:
        self.channel = channel
        self.scratch = Path(folder.name, "scratch")
        self.root = self.scratch / "files"
        self.ending: Ending | None = None
        self._lifeline = lifeline
        self._folder = folder

    def request(
        self, clock: Clock, head: dict[str, Any], args: Any = None, turns: Turns | None = None
    ) -> tuple[Reply, Any]:
        """Raises Failure if the worker dies or overruns, after which it is stopped.

        The caller's turn on the card, one of `turns`, goes to others while the worker compiles.
        """
        compiling = False
        unsent: list[tuple[dict[str, Any], Any]] = [({**head, "lend": turns is not None}, args)]
        try:
            with contextlib.ExitStack() as loan:
                while True:
                    answer, value = self._next_message(clock, compiling, unsent)
                    match answer.get("event"):
                        case None:
                            return _checked(answer), value
                        case "compiling" | "compiled" as event:
                            compiling = event == "compiling"
                        case "progress":
                            clock.last_progress = clock.used
                        case "off card" if turns:
                            loan.close()
                            loan.enter_context(turns.lent())
                        case "back on card":
                            loan.close()
                            unsent.append(({}, None))  # the worker waits for this
        except TimeoutError:
            raise Failure(self._overrun(clock, compiling)) from None
        except (EOFError, OSError):
            raise Failure(self._death()) from None
        except (wire.WireError, schema.SchemaError) as error:
            self.stop()
            raise Failure(Finding("garbled", f"The result cannot be read: {error}.")) from None

    def _next_message(
        self, clock: Clock, compiling: bool, unsent: list[tuple[dict[str, Any], Any]]
    ) -> tuple[dict[str, Any], Any]:
        """Sends what is `unsent` once the worker is listening, and charges the clock."""
        watched = [self.channel, self._lifeline]
        while True:
            left = COMPILE_SECONDS - clock.compiling if compiling else clock.limit - clock.used
            if left <= 0:
                raise TimeoutError
            started = time.monotonic()
            self.channel.settimeout(left)
            try:
                readable, writable, _ = select.select(watched, watched[: bool(unsent)], [], left)
                if self.channel in readable:
                    return wire.receive(self.channel, _RESULT_BYTES)
                if readable:
                    raise EOFError
                if not writable:
                    raise TimeoutError
                wire.send(self.channel, *unsent.pop(0))
            finally:
                spent = time.monotonic() - started
                clock.compiling += spent if compiling else 0
                clock.used += 0 if compiling else spent

    def stop(self, *, wait: float = 0.0, ask_where: bool = False) -> Ending:
        if self.ending is None:
            select.select([self._lifeline], [], [], wait)
            with contextlib.suppress(OSError):
                self._lifeline.sendall(b"?" if ask_where else b"")
                self._lifeline.shutdown(socket.SHUT_WR)
            self._lifeline.settimeout(60)
            try:
                with self._lifeline, self._lifeline.makefile("rb") as report:
                    self.ending = schema.load(Ending, json.loads(report.read()))
            except (OSError, ValueError):
                self.ending = Ending(status=-1)
            self.channel.close()
            self._folder.cleanup()
        return self.ending

    def _overrun(self, clock: Clock, compiling: bool) -> Finding:
        ending = self.stop(ask_where=True)
        if compiling:
            return Finding("slow_compile", f"Compiling took over {COMPILE_SECONDS:g} s.")
        if clock.last_progress is not None and clock.used - clock.last_progress < clock.limit / 2:
            return Finding("slow", KINDS["slow"].summary)
        message = f"The task ran past its time limit of {clock.limit:g} s, and was stopped."
        return Finding("timeout", message, *self._last_line(ending))

    def _death(self) -> Finding:
        ending = self.stop(wait=2.0)
        if ending.limit:
            return _LIMITS[ending.limit]
        if ending.machine_out_of_memory:
            return Finding("too_large", "The machine ran out of memory.")
        if ending.status <= 128 or ending.status - 128 not in set(signal.Signals):
            return Finding("exit", f"Your code ended the program, with status {ending.status}.")
        cause = signal.Signals(ending.status - 128)
        message = f"Your code crashed Python: {signal.strsignal(cause)} ({cause.name})."
        return Finding("crash", message, *self._last_line(ending))

    def _last_line(self, ending: Ending) -> tuple[str, int]:
        """From the stack that faulthandler printed, innermost frame first."""
        pattern = rf'File "{re.escape(str(self.root))}/([^"]+)", line (\d{{1,9}}) in'
        found = re.search(pattern, ending.output)
        return (found[1], int(found[2])) if found else ("", 0)


def _checked(answer: dict[str, Any]) -> Reply:
    reply = schema.load(Reply, answer)
    if any(fault.kind not in KINDS for fault in reply.faults):
        raise wire.WireError("the reply is garbled")
    return reply
